# Any bytes but the slash make a name.
$ for name in 'a:b' $'new\nline' $'caf\xe9' '-dash'; do echo x | dfs -put - "$D/$name"; done; dfs -ls -C $D
> $D/-dash
> $D/a:b
> $D/caf\xe9
> $D/new
> line
$ echo x | dfs -put - $D/$(printf 'n%.0s' {1..256}) 2>&1 | grep -o 'a name has.*'
> a name has 256 bytes, and the limit is 255
[1]
$ dfs -rm -r / 2>&1 | grep -o 'directory cannot be.*'
> directory cannot be removed or renamed
[1]
# -D goes anywhere, and a slip in its key is pointed out.
$ echo x >f && dfs -put f -D dfs.replication=2 $D/two && dfs -ls $D/two | cut -c1-14
> -rw-r--r--   2
$ dfs -Ddfs.replicaton=2 -put f $D/three
! warning: dfs.replicaton is not a setting and has no effect; did you mean dfs.replication?
$ dfs -D dfs.blocksize=1000 -put f $D/odd
! -D: dfs.blocksize cannot be "1000": give a multiple of 512
[255]
$ dfs -mkdri $D/x
! -mkdri: Unknown command; did you mean -mkdir?
[255]
$ HADOOP_USER_NAME=$U dfs -put f
! put: `.': No such file or directory; relative paths start at /user/$U; make it with
[1]
$ HADOOP_USER_NAME=$U dfs -put f $D
! put: Permission denied: user=$U, access=WRITE, inode="$D":$USER:supergroup:drwxr-xr-x
[1]
$ dfs -cat $D/two >/dev/full
! cat: write /dev/stdout: no space left on device
[1]
