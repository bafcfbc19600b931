$ gdfs dfsadmin -setQuota 2 $D && gdfs dfsadmin -setSpaceQuota 1g $D && echo x | dfs -put - $D/f && dfs -count -u -v $D
>        QUOTA       REM_QUOTA     SPACE_QUOTA REM_SPACE_QUOTA PATHNAME
>            2               0      1073741824      1073741818 $D
$ dfs -mkdir $D/more
! mkdir: The NameSpace quota (directories and files) of directory $D is exceeded
[1]
$ gdfs dfsadmin -clrQuota $D && gdfs dfsadmin -setSpaceQuota 1k $D && seq 1000 | dfs -put - $D/big
! put: The DiskSpace quota of $D is exceeded
[1]
$ gdfs dfsadmin -clrSpaceQuota $D && seq 1000 | dfs -put - $D/big && dfs -count -u $D
>         none             inf            none             inf $D
$ gdfs dfsadmin -setQuota 5 $D/f $D/nope
! setQuota: `$D/f': Is not a directory
! setQuota: `$D/nope': No such file or directory
[255]
$ gdfs dfsadmin -setSpaceQuota lots $D
! -setSpaceQuota: quota must be a whole number
[255]
$ HADOOP_USER_NAME=$U gdfs dfsadmin -setQuota 5 $D
! setQuota: Access denied for user $U. Superuser privilege is required
[255]
