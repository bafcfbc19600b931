package conf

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
)

// LocalFramework is the value of Framework that runs a job in its client.
const LocalFramework = "local"
