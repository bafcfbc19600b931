// Package counter holds a job's counters, under Hadoop's groups and names.
package counter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// Name identifies a counter.
type Name struct{ Group, Name string }

// builtin is the order in which the engine's own counters are printed.
var builtin []Name

func group(title string) func(string) Name {
	return func(name string) Name {
		builtin = append(builtin, Name{title, name})
		return Name{title, name}
	}
}

var (
	fileSystem = group("File System Counters")
	job        = group("Job Counters ") // Hadoop prints the space
	framework  = group("Map-Reduce Framework")
)

// The engine's counters.
var (
	LocalBytesRead    = fileSystem("FILE: Number of bytes read")
	LocalBytesWritten = fileSystem("FILE: Number of bytes written")
	DFSBytesRead      = fileSystem("HDFS: Number of bytes read")
	DFSBytesWritten   = fileSystem("HDFS: Number of bytes written")

	FailedMaps       = job("Failed map tasks")
	FailedReduces    = job("Failed reduce tasks")
	KilledMaps       = job("Killed map tasks")
	KilledReduces    = job("Killed reduce tasks")
	LaunchedMaps     = job("Launched map tasks")
	LaunchedReduces  = job("Launched reduce tasks")
	OtherLocalMaps   = job("Other local map tasks")
	DataLocalMaps    = job("Data-local map tasks")
	RackLocalMaps    = job("Rack-local map tasks")
	MapMillis        = job("Total time spent by all map tasks (ms)")
	ReduceMillis     = job("Total time spent by all reduce tasks (ms)")
	MapCoreMillis    = job("Total vcore-milliseconds taken by all map tasks")
	ReduceCoreMillis = job("Total vcore-milliseconds taken by all reduce tasks")
	MapMBMillis      = job("Total megabyte-milliseconds taken by all map tasks")
	ReduceMBMillis   = job("Total megabyte-milliseconds taken by all reduce tasks")

	MapInputRecords      = framework("Map input records")
	MapOutputRecords     = framework("Map output records")
	MapOutputBytes       = framework("Map output bytes")
	MapMaterializedBytes = framework("Map output materialized bytes")
	SplitBytes           = framework("Input split bytes")
	CombineInputRecords  = framework("Combine input records")
	CombineOutputRecords = framework("Combine output records")
	ReduceInputGroups    = framework("Reduce input groups")
	ShuffleBytes         = framework("Reduce shuffle bytes")
	ReduceInputRecords   = framework("Reduce input records")
	ReduceOutputRecords  = framework("Reduce output records")
	SpilledRecords       = framework("Spilled Records")
	ShuffledMaps         = framework("Shuffled Maps ")
	FailedShuffles       = framework("Failed Shuffles")
	MergedMapOutputs     = framework("Merged Map outputs")
	CPUMillis            = framework("CPU time spent (ms)")
	PhysicalMemory       = framework("Physical memory (bytes) snapshot")
	PeakMapMemory        = framework("Peak Map Physical memory (bytes)")
	PeakReduceMemory     = framework("Peak Reduce Physical memory (bytes)")

	BytesRead    = group("File Input Format Counters ")("Bytes Read")
	BytesWritten = group("File Output Format Counters ")("Bytes Written")
)

// Set is the counters of a task or a job.
type Set map[Name]int64

// Merge adds a task's counters to the job's.
func (s Set) Merge(counters []*mrpb.Counter) {
	for _, c := range counters {
		if name := (Name{c.Group, c.Name}); name == PeakMapMemory || name == PeakReduceMemory {
			s[name] = max(s[name], c.Value)
		} else {
			s[name] += c.Value
		}
	}
}

// The limits on a job's own counters. The first is Hadoop's.
const (
	maxOwn        = 120
	maxNameLength = 128
)

// Check returns an error if the job's own counters are past their limits.
func (s Set) Check() error {
	own := 0
	for name := range s {
		if len(name.Group) > maxNameLength || len(name.Name) > maxNameLength {
			return fault.Invalid.Errorf("the name and the group of counter %.40q may have at most %d bytes each", name.Name, maxNameLength)
		}
		if !slices.Contains(builtin, name) {
			if own++; own > maxOwn {
				return fault.Invalid.Errorf("the job has over %d counters of its own; emit such counts as records", maxOwn)
			}
		}
	}
	return nil
}

// List returns the counters in Hadoop's order, in which a job's own come before those of the formats.
func (s Set) List() []*mrpb.Counter {
	rank := func(name Name) int {
		if i := slices.Index(builtin, name); i >= 0 {
			return 2 * i
		}
		return 2*slices.Index(builtin, BytesRead) - 1
	}
	var list []*mrpb.Counter
	for _, name := range slices.SortedFunc(maps.Keys(s), func(a, b Name) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	}) {
		list = append(list, &mrpb.Counter{Group: name.Group, Name: name.Name, Value: s[name]})
	}
	return list
}

// Format prints a List as Hadoop does.
func Format(counters []*mrpb.Counter) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Counters: %d", len(counters))
	for i, c := range counters {
		if i == 0 || c.Group != counters[i-1].Group {
			fmt.Fprintf(&text, "\n\t%s", c.Group)
		}
		fmt.Fprintf(&text, "\n\t\t%s=%d", c.Name, c.Value)
	}
	return text.String()
}
