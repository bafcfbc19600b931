# Sources that share a target are copied in order, and without -f the first one stays.
$ mkdir a b && seq 500000 >a/x && echo second >b/x && dfs -put a b $D
$ mkdir got && dfs -get "$D/*/x" got
! get: `got/x': File exists
[1]
$ cmp a/x got/x && dfs -get -f "$D/*/x" got && ls -A got && cat got/x
> x
> second
$ dfs -put -f a/x b/x $D && dfs -cat $D/x
> second
$ dfs -rm $D/x >/dev/null && dfs -cp "$D/*/x" $D
! cp: `$D/x': File exists
[1]
$ dfs -cat $D/x | cmp - a/x
$ dfs -cp -f $D/x $D/x
! cp: `$D/x' to `$D/x': are identical
[1]
# Work on many paths overlaps, but its output and its errors keep the order of the operands.
$ dfs -mkdir $D/many $D/many/{300..1} && dfs -touchz $D/many/{300..1}/f && dfs -chmod -R go-rx $D/many && dfs -stat %a "$D/many/*" "$D/many/*/f" | uniq -c
>     300 700
>     300 600
$ dfs -rm $D/many/{300..1}{/f,} >log 2>&1
[1]
$ grep -o 'many/[0-9/f]*' log | cmp - <(printf '%s\n' many/{300..1}{/f,}) && dfs -count $D/many
>          301            0                  0 $D/many
$ dfs -rmdir $D/many/{1..300} $D/many && dfs -mkdir $D/to && dfs -mv $D/b/x $D/a/x $D/to
! mv: `$D/to/x': File exists
[1]
$ dfs -cat $D/to/x
> second
# -moveFromLocal keeps what it could not copy, and what a link leads to.
$ mkdir -p m outside && echo 1 >m/kept && echo 2 >m/moved && echo 3 >outside/f && ln -s ../outside m/link && dfs -mkdir $D/m && dfs -touchz $D/m/kept
$ dfs -moveFromLocal m $D
! moveFromLocal: `$D/m/kept': File exists
[1]
$ find m outside | sort && dfs -cat $D/m/moved $D/m/link/f
> m
> m/kept
> outside
> outside/f
> 2
> 3
# -cp -p keeps owners, modes and times.
$ dfs -chown -R ana:staff $D/m && dfs -chmod 1750 $D/m && dfs -chmod 000 $D/m/moved && dfs -touch -t 20200102:030405 $D/m $D/m/moved
$ dfs -cp -p $D/m $D/same && dfs -stat '%u %g %a %y' $D/same $D/same/moved
> ana staff 1750 2020-01-02 03:04:05
> ana staff 0 2020-01-02 03:04:05
$ dfs -cp -ppt $D/m $D/some && dfs -stat '%a %u %y' $D/some
> 1750 $USER 2020-01-02 03:04:05
