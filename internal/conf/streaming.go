package conf

import (
	"math"
)

// Streaming jobs.
var (
	StreamMapInputSeparator = declareVerbatim("stream.map.input.field.separator", `\t`, escaped,
		"What a streaming mapper reads between a key and its value, where it gets keys.")
	StreamIgnoreKey = declare("stream.map.input.ignoreKey", "", boolean,
		"Whether a streaming mapper reads values alone. Unset, it does for TextInputFormat.")
	StreamMapOutputSeparator = declareVerbatim("stream.map.output.field.separator", `\t`, separator,
		"What parts the fields of the lines that a streaming mapper writes.")
	StreamMapKeyFields = declare("stream.num.map.output.key.fields", "1", integer(1, math.MaxInt32),
		"How many of those fields are the key.")
	StreamReduceInputSeparator = declareVerbatim("stream.reduce.input.field.separator", `\t`, escaped,
		"What a streaming reducer or combiner reads between a key and its value.")
	StreamReduceOutputSeparator = declareVerbatim("stream.reduce.output.field.separator", `\t`, separator,
		"What parts the fields of the lines that a streaming reducer or combiner writes.")
	StreamReduceKeyFields = declare("stream.num.reduce.output.key.fields", "1", integer(1, math.MaxInt32),
		"How many of those fields are the key.")
	StreamExitIsFailure = declare("stream.non.zero.exit.is.failure", "true", boolean,
		"Whether a streaming program fails its task by exiting with a status other than 0. Death by a signal always does.")
	StreamReporterPrefix = declare("stream.stderr.reporter.prefix", "reporter:", text,
		"What begins the lines of a streaming program's stderr that set counters and status.")
	PartitionsByFields = declare("mapreduce.job.partitioner.class", "HashPartitioner",
		class([]choice[bool]{{"HashPartitioner", false}, {"KeyFieldBasedPartitioner", true}}),
		"What of a streaming job's key chooses its reducer: all of it with HashPartitioner, some fields with KeyFieldBasedPartitioner.")
	PartitionFields = declare("mapreduce.partition.keypartitioner.options", "", text,
		"Those fields, as `sort` names them: `-k1,2`.")
	PartitionFieldCount = declare("num.key.fields.for.partition", "", integer(0, math.MaxInt32),
		"Or else how many they are, from the first.")
	SortsByFields = declare("mapreduce.job.output.key.comparator.class", "Text$Comparator",
		class([]choice[bool]{{"Text$Comparator", false}, {"KeyFieldBasedComparator", true}}),
		"What orders a streaming job's keys: their bytes, or with KeyFieldBasedComparator some fields.")
	SortFields = declare("mapreduce.partition.keycomparator.options", "", text,
		"Those fields, as `sort` names them: `-k2,2nr -k1,1`.")
	KeyFieldSeparator = declareVerbatim("mapreduce.map.output.key.field.separator", `\t`, separator,
		"What parts the fields of a key, for KeyFieldBasedPartitioner and KeyFieldBasedComparator.")
)
