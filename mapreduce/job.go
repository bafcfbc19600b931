// Package mapreduce is how jobs are written in Go.
//
// A job is a [Job] that is registered under a name, in a program whose main function calls [Main]:
//
//	var Lengths = mapreduce.Register("lengths", mapreduce.Job[int, int64, int, int64]{
//		Map: func(line mapreduce.Text, out *mapreduce.Emitter[int, int64]) error {
//			out.Emit(len(line), 1)
//			return nil
//		},
//		Combine: func(a, b int64) int64 { return a + b },
//		Reduce:  mapreduce.Sum[int, int64],
//	})
//
//	func main() { mapreduce.Main(Lengths.Command) }
//
// Run it with `gyarn jar ./DIRECTORY INPUT OUTPUT`. The same executable is shipped to the nodes, where Main makes it
// the job's master and its workers. So register jobs in package-level variables, and pass them parameters as settings.
//
// Keys and values may be [Text], string, int, int32, int64, uint64, float64 or [None]. Keys reach a reducer in their
// natural order, text by its bytes. The output has a line for each record: key, tab, value.
package mapreduce

import (
	"fmt"
	"sync"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
)

// Job says what to compute. The map function emits keys K and values V; the reduce function, OutK and OutV.
//
// A worker calls these from one goroutine, and runs several tasks in turn. A task that returns an error or panics is
// tried again elsewhere, and only one attempt of each task counts.
type Job[K, V, OutK, OutV any] struct {
	// Map is called for each line of the input, without its ending. The line is valid only during the call.
	Map func(line Text, out *Emitter[K, V]) error

	// Combine, if set, merges two values of one key into one, wherever that saves moving them. It may be applied any
	// number of times, in any order and grouping. It must not change or keep its arguments.
	Combine func(a, b V) V

	// Reduce is called once for each key, with its values in no promised order. A key of type Text is valid only during the call.
	Reduce func(key K, values *Values[V], out *Emitter[OutK, OutV]) error
}

// Registered is a job that can be run.
type Registered struct{ name string }

// registry is how a worker finds its job: name → func() mr.Job.
var registry sync.Map

// Register makes a job known to the program under a name of its own.
// It panics if the name is taken, a function is missing, or a type is not one that this package can encode.
func Register[K, V, OutK, OutV any](name string, job Job[K, V, OutK, OutV]) *Registered {
	if job.Map == nil || job.Reduce == nil {
		panic(fmt.Sprintf("mapreduce: job %q needs both Map and Reduce", name))
	}
	prototype := runner[K, V, OutK, OutV]{
		Job: job, key: codecFor[K](), value: codecFor[V](), outKey: codecFor[OutK](), outValue: codecFor[OutV](),
	}
	if _, taken := registry.LoadOrStore(name, func() mr.Job { return new(prototype) }); taken {
		panic(fmt.Sprintf("mapreduce: two jobs are named %q", name))
	}
	return &Registered{name}
}

func lookUp(name string) (mr.Job, error) {
	create, found := registry.Load(name)
	if !found {
		return nil, fault.Invalid.Errorf("the program has not registered job %q by the time that it calls mapreduce.Main; "+
			"call Register in a package-level variable", name)
	}
	return create.(func() mr.Job)(), nil
}

// Number is what Sum can add.
type Number interface {
	int | int32 | int64 | uint64 | float64
}

// Sum is a reduce function that emits each key with the sum of its values.
func Sum[K any, V Number](key K, values *Values[V], out *Emitter[K, V]) error {
	var sum V
	for value := range values.All() {
		sum += value
	}
	out.Emit(key, sum)
	return nil
}
