# Links are followed, but not round in a circle, and what might never end is left out.
$ mkdir -p t/sub && echo a >t/a && ln -s a t/link && ln -s .. t/sub/up && mkfifo t/pipe && dfs -put t $D
! put: `t/sub/up': a symbolic link leads back
! put: `t/pipe': not a regular file
[1]
$ dfs -ls -R -C $D/t && dfs -cat $D/t/link
> $D/t/a
> $D/t/link
> $D/t/sub
> a
# A pipe that is named outright is read.
$ dfs -put <(echo piped) $D/piped && dfs -cat $D/piped
> piped
# -p keeps modes and times, of directories too, both ways.
$ mkdir kept && echo x >kept/f && chmod 750 kept && chmod 604 kept/f && touch -d '2015-06-07 08:09:10' kept/f kept && dfs -put -p kept $D
$ dfs -get -p $D/kept back && stat -c '%n %a %y' back back/f
> back 750 2015-06-07 08:09:10.000000000 +0000
> back/f 604 2015-06-07 08:09:10.000000000 +0000
# A name that ends in a slash must be a directory, and never becomes a file.
$ dfs -put t/a $D/missing/
! put: `$D/missing': No such file or directory; make the directory first
[1]
# Of two uploads to one name, one wins whole.
$ seq 200000 >one && seq 2 200001 >two && { dfs -put one $D/raced & dfs -put two $D/raced; wait; } 2>errors; cut -c1-5 errors
> put: 
$ dfs -get $D/raced && { cmp -s raced one || cmp -s raced two; }
