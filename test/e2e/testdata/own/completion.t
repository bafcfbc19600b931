$ dfs -mkdir $D/data "$D/day one" && dfs -touchz $D/data/a:b $D/data/part
$ echo 'eval "$(gdfs completion bash)"; tab() { COMP_LINE=$1 COMP_POINT=${#1} COMP_CWORD=${3:-9}; _gdfs_complete "${1%% *}" "$2"; printf "<%s>\n" "${COMPREPLY[@]}"; }' >tab
$ . tab; tab 'gdfs df' df 1; tab 'gdfs dfs -ch' -ch; tab 'hadoop fs -rm -s' -s; tab 'gdfs dfsadmin -clrQ' -clrQ
> <dfs >
> <dfsadmin >
> <-checksum >
> <-chgrp >
> <-chmod >
> <-chown >
> <-skipTrash >
> <-safely >
> <-clrQuota >
$ . tab; tab "gdfs dfs -ls -R $D/da" $D/da; tab "gdfs dfs -ls $D/day\\ " "$D/day\\ "; tab "gdfs dfs -ls '$D/day o" "$D/day o"
> <$D/data/>
> <$D/day\ one/>
> <$D/day\ one/>
> <$D/day one/>
# Bash replaces only what follows a colon.
$ . tab; tab "gdfs dfs -cat $D/data/a:" ""; tab "gdfs dfs -cat hdfs://$D/data/p" "//$D/data/p"
> <b >
> <//$D/data/part >
# Local operands are left to the shell.
$ . tab; tab "gdfs dfs -put $D/da" $D/da; tab "gdfs dfs -put x $D/dat" $D/dat; tab "gdfs dfs -get x $D/da" $D/da
> <>
> <$D/data/>
> <>
$ gdfs completion zsh "gdfs dfs -ls $D/day" ""
> $D/day one/
