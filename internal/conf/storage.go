package conf

import (
	"time"
)

// Files.
var (
	Replication = declare("dfs.replication", "3", integer(1, 512),
		"Copies of each block of a new file. Unless you set it, `start` writes the number of datanodes, at most 3, and on many hosts 3.")
	BlockSize = declare("dfs.blocksize", "134217728", size(512, 512),
		"The block size of a new file. Takes the suffixes k, m and g.")
	Umask = declare("fs.permissions.umask-mode", "022", umask,
		"The permissions that new files and directories lack, in octal, or all that they may have, as in `u=rwx,g=rx,o=`.")
	Supergroup = declare("dfs.permissions.superusergroup", "supergroup", text,
		"The group of the root directory, whose members pass every permission check.")
	LeaseLimit = declare("dfs.namenode.lease-hard-limit-sec", "60", duration(time.Second),
		"How long the open files of a silent client stay open. An append or a truncate takes one over sooner: see [Streams](streams.md).")
	RetryLifetime = declare("dfs.namenode.retrycache.expirytime.millis", "600000", duration(time.Millisecond),
		"How long the namenodes remember the outcome of a change at least, so that a repeated call gets the first answer.")
	NamenodeReserve = declare("dfs.namenode.resource.du.reserved", "100m", size(0, 1),
		"Disk space that a namenode holds in a file, and on which it serves removals when its disk is full.")
	TrashMinutes = declare("fs.trash.interval", "0", integer(0, 1<<26),
		"Minutes for which the trash keeps what `-rm` removes. With 0 there is no trash.")
	TrashCheckpointMinutes = declare("fs.trash.checkpoint.interval", "0", integer(0, 1<<26),
		"Minutes between the namenode's checkpoints of the trash. With 0, and at most, `fs.trash.interval`.")
	RestartPatience = declare("dfs.client.datanode-restart.timeout", "30", duration(time.Second),
		"Seconds for which a read or a write waits for a datanode to come back, when no other will do.")
	ShortCircuit = declare("dfs.client.read.shortcircuit", "true", boolean,
		"Whether a reader on a replica's host reads its file directly.")
	DatanodeReserve = declare("dfs.datanode.du.reserved", "64m", size(0, 1),
		"Disk space that a datanode leaves free.")
)

// Repair.
var (
	Heartbeat = declare("dfs.heartbeat.interval", "3", duration(time.Second),
		"Seconds between the reports of an idle datanode.")
	Recheck = declare("dfs.namenode.heartbeat.recheck-interval", "45000", duration(time.Millisecond),
		"A datanode is dead, and its replicas are made anew, when it has been away for twice this and ten heartbeats.")
	RepairStreams = declare("dfs.namenode.replication.max-streams", "4", integer(1, 1024),
		"How many replicas one datanode copies or verifies at once for repair, decommissioning and balancing.")
	KeepOrphans = declare("gdfs.orphans.keep.hours", "24", duration(time.Hour),
		"How long a replica is kept whose block is gone from the namespace, with no record of its deletion.")
	ExcludeFile = declare("dfs.hosts.exclude", "", text,
		"A file that names the datanodes that `dfsadmin -refreshNodes` decommissions, as hosts or host:port.")
)

// DirectoryKeys are how Hadoop is told where to keep all but replicas. Here $GDFS_HOME alone says that.
var DirectoryKeys = []string{"dfs.namenode.name.dir", "dfs.name.dir", "hadoop.tmp.dir"}
