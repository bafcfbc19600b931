package conf

import (
	"math"
	"time"
)

const megabytes = 1 << 30 // the most that a setting in MiB may give

// The cluster.
var (
	Host = declare("gdfs.host", "127.0.0.1", text,
		"The name or address under which others reach this host. `start` puts new daemons on it, and clients prefer replicas on it.")
	HomeID = declare("gdfs.home.id", "", text,
		"Written by `start`, so that this home's clients never act on another cluster that has taken its address.")
	Datanodes = declare("gdfs.datanodes", "", integer(1, 1<<16),
		"How many datanodes a namenode that has just started expects. `start` writes it.")
	ReplicationIsAutomatic = declare("gdfs.replication.automatic", "false", boolean,
		"Whether `start` has chosen `dfs.replication`, and so raises it as datanodes are added.")
	CallTimeout = declare("gdfs.client.timeout.ms", "30000", duration(time.Millisecond),
		"How long a call keeps trying while its daemons restart or elect a leader. Five minutes at most are used.")
	DefaultFS = declare("fs.defaultFS", "hdfs://127.0.0.1:9000", fileSystem,
		"The file system: `hdfs://host:port` of a lone namenode, or `hdfs://nameservice`.")
	Nameservices = declare("dfs.nameservices", "", list,
		"Names for groups of namenodes. The members of NS are `dfs.ha.namenodes.NS`, each at `dfs.namenode.rpc-address.NS.MEMBER`.")
	NamenodeAddress = declare("dfs.namenode.rpc-address", "127.0.0.1:9000", address,
		"A namenode's service port.")
	NamenodeWebAddress = declare("dfs.namenode.http-address", "127.0.0.1:9870", address,
		"A namenode's web port.")
	DatanodeAddress = declare("dfs.datanode.address", "127.0.0.1:9866", address,
		"A datanode's service port.")
	DatanodeWebAddress = declare("dfs.datanode.http.address", "127.0.0.1:9864", address,
		"A datanode's web port.")
	ManagerIDs = declare("yarn.resourcemanager.ha.rm-ids", "", list,
		"The members of a group of resource managers, each at `yarn.resourcemanager.address.MEMBER`.")
	ManagerAddress = declare("yarn.resourcemanager.address", "127.0.0.1:8032", address,
		"A resource manager's service port.")
	ManagerWebAddress = declare("yarn.resourcemanager.webapp.address", "127.0.0.1:8088", address,
		"A resource manager's web port.")
	NodeAddress = declare("yarn.nodemanager.address", "127.0.0.1:8041", address,
		"A node manager's service port, which also serves the shuffle.")
	NodeWebAddress = declare("yarn.nodemanager.webapp.address", "127.0.0.1:8042", address,
		"A node manager's web port, which serves container logs.")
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

// A datanode's disks.
var (
	DataDirs = declare("dfs.datanode.data.dir", "", directories,
		"Directories for replicas, one on each disk. A datanode uses its own subdirectory of each. Unset, its directory in `$GDFS_HOME`.")
	FailedVolumes = declare("dfs.datanode.failed.volumes.tolerated", "0", integer(0, 1<<10),
		"How many volumes may be missing or unreadable when a datanode starts. One that fails later never stops it.")
	ScanPeriod = declare("dfs.datanode.scan.period.hours", "504", scanPeriod,
		"Hours between the starts of two scans of a volume for damage. Also takes a unit, as in `10s`. With -1 nothing is scanned.")
	ScanRate = declare("dfs.block.scanner.volume.bytes.per.second", "1m", size(0, 1),
		"How fast each volume is scanned. With 0 nothing is.")
	FetchBandwidth = declare("dfs.datanode.data.transfer.bandwidthPerSec", "0", size(0, 1),
		"Bytes a second that one datanode may copy from others for repair, decommissioning and balancing. With 0 there is no limit.")
	Rack = declare("gdfs.rack", "/default-rack", ParseRack,
		"The rack of this host's datanodes and node managers.")
	TopologyScript = declare("net.topology.script.file.name", "", text,
		"A program that is given a datanode's or node manager's host when that starts, and prints its rack. It wins over `gdfs.rack`.")
)

// Scheduling.
var (
	NodeMemory = declare("yarn.nodemanager.resource.memory-mb", "", integer(1, megabytes),
		"Memory that a node manager offers. Unset, a host's node managers share 3/4 of its memory, and each offers at least 4096.")
	NodeCores = declare("yarn.nodemanager.resource.cpu-vcores", "", integer(1, 1<<16),
		"Cores that a node manager offers. Unset, a host's node managers share its cores, and each offers at least 2.")
	NodesPerHost = declare("gdfs.nodemanagers-per-host", "1", integer(1, 1<<16),
		"How many node managers share this host. `start` writes it.")
	NodeCacheSize = declare("yarn.nodemanager.localizer.cache.target-size-mb", "4096", integer(0, megabytes),
		"The size to which a node manager trims its cache of programs, libraries and archives.")
	LogRetention = declare("yarn.nodemanager.log.retain-seconds", "604800", duration(time.Second),
		"How long container logs are kept after their application ends.")
	LocalityDelay = declare("gdfs.scheduler.locality-delay.ms", "1000", duration(time.Millisecond),
		"How long an ask waits for a busy host that it prefers before it takes any.")
	ExcludedNodes = declare("yarn.resourcemanager.nodes.exclude-path", "", text,
		"A file that names the node managers that `rmadmin -refreshNodes` decommissions, as hosts or host:port.")
	DecommissionPatience = declare("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", "3600", integer(-1, 1<<31-1),
		"How long `rmadmin` lets applications finish on a node manager that it decommissions; -1 for ever.")
	KeptApplications = declare("yarn.resourcemanager.max-completed-applications", "1000", integer(1, 1<<20),
		"How many ended applications the resource manager remembers.")
)

// Jobs.
var (
	JobName = declare("mapreduce.job.name", "", text,
		"The name that pages show for a job. Unset, the name under which it is registered.")
	JobQueue = declare("mapreduce.job.queuename", "", text,
		"The queue that a job runs in. Unset, the default one.")
	JobPriority = declare("mapreduce.job.priority", "0", priority,
		"A job's priority in its queue, where higher is sooner: a number, or `VERY_LOW` (1), `LOW`, `NORMAL`, `HIGH` or `VERY_HIGH` (5).")
	Reduces = declare("mapreduce.job.reduces", "", integer(0, 10000),
		"The number of reducers and so of output files; with 0 the maps write the output. Unset, it is 1 for a small job, and grows with the data so that each reducer's input fits in its memory, up to about 512.")
	Maps = declare("mapreduce.job.maps", "", integer(1, 1_000_000),
		"The number of maps of a job that reads no files, such as teragen. Unset, one for each core. Other jobs have one for each split.")
	Framework = declare("mapreduce.framework.name", "yarn", class([]choice[string]{{"yarn", "yarn"}, {"local", LocalFramework}}),
		"Where jobs run: with `yarn` on the cluster, with `local` in the client's process and on its host's files.")
	SideFiles = declare("mapreduce.job.cache.files", "", list,
		"Files that each task finds in its directory, as `-files` gives them: local paths or `hdfs://` URIs, each with an optional `#name`.")
	SideArchives = declare("mapreduce.job.cache.archives", "", list,
		"The same for `-archives`: zip, jar and tar files, each of which a task finds unpacked in a directory.")
	SplitMax = declare("mapreduce.input.fileinputformat.split.maxsize", "", size(1, 1),
		"The most input for one map. Unset, a block, or less (down to 32m) if cores would stay idle or a map without a combiner would spill.")
	SplitMin = declare("mapreduce.input.fileinputformat.split.minsize", "1", size(0, 1),
		"The least input for one map, where there is that much.")
	RecursiveInput = declare("mapreduce.input.fileinputformat.input.dir.recursive", "false", boolean,
		"Whether directories inside an input directory are read. If not, they are an error.")
	MapMemory = declare("mapreduce.map.memory.mb", "1024", integer(64, megabytes),
		"The memory of a map's container. A line may take up an eighth of it.")
	ReduceMemory = declare("mapreduce.reduce.memory.mb", "1024", integer(64, megabytes),
		"The memory of a reducer's container.")
	MasterMemory = declare("yarn.app.mapreduce.am.resource.mb", "512", integer(64, megabytes),
		"The memory of the master's container.")
	SortMemory = declare("mapreduce.task.io.sort.mb", "", integer(1, 2047),
		"Memory in which a task holds records before it spills them to disk. Unset, and at most, 40% of its container.")
	MergeWidth = declare("mapreduce.task.io.sort.factor", "64", integer(2, 1024),
		"How many files are merged at once.")
	MapAttempts = declare("mapreduce.map.maxattempts", "4", integer(1, 100),
		"How often a map may fail before the job does.")
	ReduceAttempts = declare("mapreduce.reduce.maxattempts", "4", integer(1, 100),
		"How often a reducer may fail before the job does.")
	MasterAttempts = declare("mapreduce.am.max-attempts", "2", integer(1, 99),
		"How often the master may fail before the job does.")
	TaskTimeout = declare("mapreduce.task.timeout", "600000", integer(0, math.MaxInt32),
		"Milliseconds without a record read or written after which an attempt fails; 0 for never.")
)

// LocalFramework is the value of Framework that runs a job in its client.
const LocalFramework = "local"

// formerNames are those of Hadoop 1, which its later releases and many tutorials still take.
var formerNames = map[string]string{
	"fs.default.name":       DefaultFS.Name,
	"dfs.block.size":        BlockSize.Name,
	"dfs.data.dir":          DataDirs.Name,
	"io.sort.mb":            SortMemory.Name,
	"io.sort.factor":        MergeWidth.Name,
	"mapred.map.tasks":      Maps.Name,
	"mapred.job.name":       JobName.Name,
	"mapred.job.queue.name": JobQueue.Name,
	"mapred.job.priority":   JobPriority.Name,
	"mapred.reduce.tasks":   Reduces.Name,
	"mapred.max.split.size": SplitMax.Name,
	"mapred.min.split.size": SplitMin.Name,
	"mapred.task.timeout":   TaskTimeout.Name,

	"mapred.input.format.class":            InputFormat.Name,
	"mapred.output.format.class":           OutputFormat.Name,
	"mapred.input.dir.recursive":           RecursiveInput.Name,
	"key.value.separator.in.input.line":    KeyValueSeparator.Name,
	"mapred.line.input.format.linespermap": LinesPerMap.Name,
	"mapred.textoutputformat.separator":    OutputSeparator.Name,
	"mapred.output.compress":               CompressOutput.Name,
	"mapred.output.compression.codec":      OutputCodec.Name,
	"mapred.output.compression.type":       OutputCompressionType.Name,
	"mapred.compress.map.output":           CompressShuffle.Name,
	"mapred.map.output.compression.codec":  ShuffleCodec.Name,

	"mapred.partitioner.class":            PartitionsByFields.Name,
	"mapred.text.key.partitioner.options": PartitionFields.Name,
	"mapred.output.key.comparator.class":  SortsByFields.Name,
	"mapred.text.key.comparator.options":  SortFields.Name,
	"map.output.key.field.separator":      KeyFieldSeparator.Name,

	"mapred.map.max.attempts":                   MapAttempts.Name,
	"mapred.reduce.max.attempts":                ReduceAttempts.Name,
	"mapred.max.tracker.failures":               NodeFailures.Name,
	"mapred.map.tasks.speculative.execution":    MapSpeculation.Name,
	"mapred.reduce.tasks.speculative.execution": ReduceSpeculation.Name,
}

// DirectoryKeys are how Hadoop is told where to keep all but replicas. Here $GDFS_HOME alone says that.
var DirectoryKeys = []string{"dfs.namenode.name.dir", "dfs.name.dir", "hadoop.tmp.dir"}
