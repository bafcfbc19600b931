$ dfs -mkdir -p /user/$U && dfs -chown $U /user/$U $D && echo 'export HADOOP_USER_NAME=$U; dfs() { gdfs dfs -D fs.trash.interval=60 "$@"; }' >user
# A file in the trash does not stand in the way of a directory that took its name.
$ . user; dfs -touchz $D/a && dfs -rm $D/a && dfs -mkdir $D/a && dfs -touchz $D/a/b && dfs -rm $D/a/b && dfs -ls -R -C /user/$U/.Trash/Current$D
> /user/$U/.Trash/Current$D/a
> /user/$U/.Trash/Current$D/a<stamp>
> /user/$U/.Trash/Current$D/a<stamp>/b
! Moved: '$D/a' to trash at: /user/$U/.Trash/Current$D/a
# -expunge deletes old checkpoints, makes a new one, and leaves alone what it does not know.
$ . user; dfs -mkdir .Trash/010203040506 .Trash/mine && dfs -expunge && dfs -ls -C /user/$U/.Trash
> /user/$U/.Trash/<stamp>
> /user/$U/.Trash/mine
$ . user; dfs -find .Trash -name b | wc -l && dfs -rm -r $D/a && dfs -expunge -immediate && dfs -ls -C .Trash
> 1
> .Trash/mine
$ . user; dfs -rm -r .Trash/mine
> Deleted .Trash/mine
$ . user; dfs -rm -r /user/$U
! rm: `/user/$U': it contains the trash; it could not be moved to the trash; -skipTrash deletes it for good
[1]
# Without a trash to move it to, a file stays.
$ dfs -chmod 777 $D && dfs -touchz $D/f && HADOOP_USER_NAME=homeless dfs -D fs.trash.interval=60 -rm $D/f
! rm: Permission denied: user=homeless
[1]
$ dfs -test -e $D/f
$ dfs -D fs.trash.interval=60 -rm -r /
! rm: `/': the
[1]
