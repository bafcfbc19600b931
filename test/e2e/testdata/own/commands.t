$ echo data | dfs -put - $D/f && dfs -setrep -w 1 $D/f
> Replication 1 set: $D/f
> Waiting for $D/f ... done
$ dfs -setrep -w 4 $D/f
> Replication 4 set: $D/f
! setrep: `$D/f': 4 replicas need as many datanodes, and 3 are in service; the rest are made when more join
[1]
$ for mode in a=r u+wx,g+X -x +t o= 0640; do dfs -chmod $mode $D/f && dfs -stat %A $D/f; done
> r--r--r--
> rwxr-xr--
> rw-r--r--
> rw-r--r-T
> rw-r-----
> rw-r-----
$ dfs -chown ana $D/f && for user in ana bob; do for flag in -r -w; do HADOOP_USER_NAME=$user dfs -test $flag $D/f; echo $user $flag $?; done; done
> ana -r 0
> ana -w 0
> bob -r 1
> bob -w 1
$ dfs -chmod 444 $D/f && HADOOP_USER_NAME=ana dfs -test -w $D/f
[1]
$ dfs -touchz $D/.own && dfs -chmod 000 $D/.own && dfs -test -w $D/.own && dfs -test -r $D/.own && dfs -rm $D/.own
> Deleted $D/.own
$ dfs -touch -t 20200102:030405 $D/f && dfs -touch -a -t 20210102:030405 $D/f && dfs -stat '%x, %y, 100%%' $D/f
> 2021-01-02 03:04:05, 2020-01-02 03:04:05, 100%
# A missing source changes nothing.
$ echo more >more && dfs -appendToFile more nope $D/f
! appendToFile: `nope': No such file or directory
[1]
$ dfs -getmerge $D/f $D/nope more
[1]
$ dfs -touchz $D/g && dfs -concat $D/g $D/f $D/nope
[1]
$ cat more && dfs -getmerge $D /dev/stdout
> more
> data
$ dfs -df -h | tr -s ' ' | sed '2s/[0-9.]\+\( [KMGT]\)\?/N/g; 2s/^[^ ]*/URI/'
> Filesystem Size Used Available Use%
> URI N N N N%
$ dfs -touchz $D/$'bell\a' && dfs -ls -C -q "$D/b*" && dfs -find $D -name '{f,g}'
> $D/bell?
> $D/f
> $D/g
$ dfs -find $D -size 1
! -find: Unexpected argument: -size
[255]
$ dfs -mkdir $D/many && dfs -touchz $D/many/{0..100} && dfs -rm -r -safely $D/many
! rm: `$D/many': it holds 101 files
[1]
$ printf 'x\x9c\x4b\xe4\x02\x00\x00\xce\x00\x6c%.0s' 1 2 | dfs -put - $D/two.deflate && dfs -text $D/two.deflate
> a
> a
$ printf 'SEQ\6...' | dfs -put - $D/seq && dfs -text $D/seq
! text: `$D/seq': it is cut off, or damaged at byte 5
[1]
$ dfs -usage rmdir
> Usage: gdfs dfs -rmdir [--ignore-fail-on-non-empty] <dir> ...
$ printf '\0\0\0\10\0\0\0\12\10\34one\ntwo\n' | dfs -put - $D/part.snappy && dfs -text $D/part.snappy
> one
> two
$ echo plain | dfs -put - $D/plain.gz && dfs -text $D/plain.gz
! text: `$D/plain.gz': it is not in gzip's format, in spite of its name
[1]
$ dfs -rm -rf $D/g
! -rm: Illegal option -rf; write -r -f
[255]
$ dfs -rm $D/g -skipTrash
> Deleted $D/g
! rm: `-skipTrash': No such file or directory; flags go before the paths
[1]
$ dfs -cp -ptopax $D/f $D/g && dfs -get -crc $D/g && dfs -stat '%u %a' $D/g && ls -A | grep -c crc
> ana 444
> 0
[1]
$ mkdir ahead && seq 200 | split -l 1 -d -a 3 - ahead/ && seq 99999 >ahead/100 && cat ahead/* >all && dfs -put ahead $D
$ dfs -cat "$D/ahead/*" | cmp - all && dfs -getmerge $D/ahead merged && cmp merged all
