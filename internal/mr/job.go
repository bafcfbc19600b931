package mr

import (
	"context"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/sorter"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// Job is the user's code, in one worker. It may keep memory from task to task, but nothing else.
// It runs the loops over records itself, so that no record crosses an interface. One call is one task, with its set-up
// and its clean-up. A job partitions in its own way with Collector.AddTo, and groups with Groups.Together.
type Job interface {
	// Map passes all of in through the map function, to out. In a job without reducers out is nil, and it writes to task.Output.
	Map(task *Task, in *format.Reader, out *sorter.Collector) error
	// Reduce passes all of in through the reduce function, to task.Output.
	Reduce(task *Task, in *sorter.Groups) error
	// Combine returns nil if the job has no combiner.
	Combine() sorter.Combine
}

// Jobs makes the job that the program has registered under a name.
type Jobs func(name string) (Job, error)

// Task is what the user's code may know of the attempt that runs it. It belongs to the goroutine that the Job is called on.
type Task struct {
	Context    context.Context // ends when the task should stop
	Attempt    string
	Split      *mrpb.Split // nil in a reduce
	Index      int         // among the maps, or the reduces
	Partitions int         // of each map's output; 0 if the job has no reducers
	Dir        string      // holds the side files. It need not be the current directory
	Settings   conf.Settings
	Counters   counter.Set
	Memory     int // bytes that the job may hold records in before it passes them on
	Pulse      Pulse
	Status     string // for people; it travels with the next beat
	ShortNames bool   // the job sets it for files named NAME-00000, as Hadoop's older API names them
	RowsDone   int64  // of a split that has rows in place of ranges

	// Output returns the writer of the file NAME-r-00000, or NAME-m-00000, and creates that at the first call.
	// A name may have slashes. The engine closes the files.
	Output func(name string, key, value format.Writable) (*format.Writer, error)
}

// RecordMemory returns Task.Memory, given the setting that sizes the task's container.
func RecordMemory(settings conf.Settings, container conf.Key[int]) int {
	memory := min(container.Get(settings)<<20*2/5, 2047<<20)
	if limit := conf.SortMemory.Get(settings); limit > 0 {
		return min(memory, limit<<20)
	}
	return memory
}

// MapRoom returns about how many bytes of records a map can sort without spilling.
func MapRoom(settings conf.Settings) int64 {
	return int64(RecordMemory(settings, conf.MapMemory)) * 85 / 100
}

// MainOutput is the name of the output that every job has.
const MainOutput = "part"
