package conf

import "maps"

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

// WithFormerNames returns a copy of s that also has each value under the name that Hadoop 1 gave its key.
func (s Settings) WithFormerNames() Settings {
	both := maps.Clone(s)
	for old, name := range formerNames {
		if value, set := s[name]; set {
			both[old] = value
		}
	}
	return both
}
