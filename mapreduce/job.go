package mapreduce

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
)

// Job says what to compute. The map side emits keys K and values V; the reduce side, OutK and OutV.
// It needs Map, Mapper or Mappers. Without Reduce or Reducer, its maps write the output.
//
// A worker calls these from one goroutine, and runs several tasks in turn. A task that returns an error or panics is
// tried again elsewhere, and only one attempt of each task counts.
type Job[K, V, OutK, OutV any] struct {
	// Map is called for each line of the input, without its ending. The line is valid only during the call.
	Map func(line Text, out *Emitter[K, V]) error
	// Mapper takes the place of Map, for a task with set-up or clean-up, or for input other than lines.
	Mapper Mapper[K, V]
	// Mappers are for inputs of different kinds: each reads the one of Config.Sources that has its name.
	Mappers map[string]Mapper[K, V]

	// Combine, if set, merges two values of one key into one, wherever that saves moving them. It may be applied any
	// number of times, in any order and grouping. It must not change or keep its arguments.
	Combine func(a, b V) V

	// Partition, if set, chooses a key's reducer, from 0 to reducers-1. Unset, a hash of the key does.
	Partition func(key K, reducers int) int
	// TotalOrder gives each reducer a range of the keys, so that the parts in the order of their names are one sorted whole.
	// To choose the ranges, the driver first runs the map side on a sample of the input.
	TotalOrder bool
	// SpreadKeys lets TotalOrder divide a key that has more than a reducer's share of the records among neighbouring reducers,
	// each of which calls the reduce function with some of its values. It is for a job that only sorts.
	SpreadKeys bool
	// GroupBy makes a secondary sort. K is a struct, and keys that agree in this many of its first fields go to one
	// call of the reduce function, in the order of the other fields. [WithKeys] gives each value's own key.
	GroupBy int

	// Reduce is called once for each key, in their order, with its values in no promised order. A Text in the key is valid only during the call.
	Reduce func(key K, values *Values[V], out *Emitter[OutK, OutV]) error
	// Reducer takes the place of Reduce, for a task with set-up or clean-up. It is called once, and loops over the keys itself.
	Reducer func(in *Groups[K, V], out *Emitter[OutK, OutV]) error

	// InputFormat and OutputFormat, if set, hold whatever the command line says. Unset, they are Lines unless a setting chooses another.
	InputFormat, OutputFormat Format
}

// MapOnly is a job without reducers.
type MapOnly[K, V any] = Job[K, V, K, V]

// Mapper is called once for each map task, and loops over the input itself. What it does before and after the loop
// is the task's set-up and clean-up, and its variables are the task's state.
type Mapper[K, V any] func(in *Input, out *Emitter[K, V]) error

func (j Job[K, V, OutK, OutV]) check() error {
	reduces := j.Reduce != nil || j.Reducer != nil
	switch {
	case j.Map == nil && j.Mapper == nil && len(j.Mappers) == 0:
		return errors.New("it needs Map, Mapper or Mappers")
	case j.Map != nil && j.Mapper != nil:
		return errors.New("it has both Map and Mapper")
	case j.Reduce != nil && j.Reducer != nil:
		return errors.New("it has both Reduce and Reducer")
	case j.Partition != nil && j.TotalOrder:
		return errors.New("it has both Partition and TotalOrder")
	case j.SpreadKeys && (!j.TotalOrder || j.GroupBy != 0 || j.Combine != nil):
		return errors.New("SpreadKeys needs TotalOrder, and goes with neither GroupBy nor Combine")
	case !reduces && (j.Combine != nil || j.Partition != nil || j.TotalOrder || j.GroupBy != 0):
		return errors.New("Combine, Partition, TotalOrder and GroupBy need Reduce, which may be mapreduce.Identity")
	}
	for name, mapper := range j.Mappers {
		if name == "" || mapper == nil {
			return errors.New("each of its Mappers needs a name and a function")
		}
	}
	return cmp.Or(j.InputFormat.asInput().Check(), j.OutputFormat.asOutput().Check())
}

// Registered is a job that can be run.
type Registered struct {
	name                      string
	create                    func() (engineJob, error)
	mappers                   map[string]bool
	reduces                   bool
	ownPartitions, totalOrder bool
	combines, spreadKeys      bool
	input, output             Format
}

// registry is how a worker finds its job: name → *Registered.
var registry sync.Map

// Register makes a job known to the program under a name of its own.
// It panics if the name is taken, the job's fields do not go together, or a type is not one that this package can encode.
func Register[K, V, OutK, OutV any](name string, job Job[K, V, OutK, OutV]) *Registered {
	r := &Registered{
		name: name, create: func() (engineJob, error) { return newRunner(job) },
		mappers: map[string]bool{"": job.Map != nil || job.Mapper != nil}, reduces: job.Reduce != nil || job.Reducer != nil,
		combines: job.Combine != nil, ownPartitions: job.Partition != nil, totalOrder: job.TotalOrder, spreadKeys: job.SpreadKeys,
		input: job.InputFormat, output: job.OutputFormat,
	}
	for source := range job.Mappers {
		r.mappers[source] = true
	}
	if _, err := r.create(); err != nil {
		panic(fmt.Sprintf("mapreduce: job %q: %v", name, err))
	}
	if _, taken := registry.LoadOrStore(name, r); taken {
		panic(fmt.Sprintf("mapreduce: two jobs are named %q", name))
	}
	return r
}

func lookUp(name string) (mr.Job, error) {
	r, found := registry.Load(name)
	if !found {
		return nil, fault.Invalid.Errorf("the program has not registered job %q by the time that it calls mapreduce.Main; "+
			"call Register in a package-level variable", name)
	}
	return r.(*Registered).create()
}
