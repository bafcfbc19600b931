package mapreduce

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/fold"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/order"
	"github.com/gdfs/gdfs/internal/mr/sorter"
	"github.com/gdfs/gdfs/mapreduce/internal/codec"
)

// engineJob is a Job as the engine sees it.
type engineJob interface {
	mr.Job
	sample(task *mr.Task, in *format.Reader, records int, take func(key []byte)) error
}

type runner[K, V, OutK, OutV any] struct {
	job    Job[K, V, OutK, OutV]
	keys   *codec.Codec[K]
	values *codec.Codec[V]
	table  *fold.Table[V] // kept from map to map
}

func newRunner[K, V, OutK, OutV any](job Job[K, V, OutK, OutV]) (*runner[K, V, OutK, OutV], error) {
	keys, keyErr := codec.New[K]()
	values, valueErr := codec.New[V]()
	_, outKeyErr := codec.New[OutK]()
	_, outValueErr := codec.New[OutV]()
	if err := cmp.Or(job.check(), keyErr, valueErr, outKeyErr, outValueErr); err != nil {
		return nil, err
	}
	if job.GroupBy < 0 || job.GroupBy > keys.Fields() {
		return nil, fmt.Errorf("GroupBy is %d, and needs keys that are structs of at least that many fields", job.GroupBy)
	}
	if job.Map != nil {
		job.Mapper = EachLine(job.Map)
	}
	return &runner[K, V, OutK, OutV]{job: job, keys: keys, values: values}, nil
}

func (r *runner[K, V, OutK, OutV]) Combine() sorter.Combine {
	if r.job.Combine == nil {
		return nil
	}
	return func(dst, a, b []byte) []byte {
		return r.values.Append(dst, r.job.Combine(r.values.Decode(a), r.values.Decode(b)))
	}
}

// mapRecords runs the mapper of the task's split on so many records at most.
func (r *runner[K, V, OutK, OutV]) mapRecords(out *Emitter[K, V], records int64) error {
	mapper, run := r.job.Mapper, out.run
	if source := run.Split.GetSource(); source != "" {
		mapper = r.job.Mappers[source]
	}
	in := &Input{run: run, left: records}
	err := in.explain(mapper(in, out))
	return cmp.Or(run.in.Err(), run.failure, err) // the mapper's own may only follow from an input that ended early
}

func (r *runner[K, V, OutK, OutV]) sample(task *mr.Task, in *format.Reader, records int, take func(key []byte)) error {
	emit := func(key K, _ V) { take(r.group(r.keys.View(key))) }
	return r.mapRecords(&Emitter[K, V]{Task: Task{&taskRun{Task: task, in: in}}, emit: emit}, int64(records))
}

// group returns the part of an encoded key that decides its group.
func (r *runner[K, V, OutK, OutV]) group(key []byte) []byte {
	if r.job.GroupBy == 0 {
		return key
	}
	return r.keys.Prefix(key, r.job.GroupBy)
}

// partitioner returns a function of encoded keys.
func (r *runner[K, V, OutK, OutV]) partitioner(run *taskRun) (func(key []byte) int, error) {
	switch partitions := run.Partitions; {
	case r.job.Partition != nil:
		return func(encoded []byte) int {
			key := r.keys.Decode(encoded)
			partition := r.job.Partition(key, partitions)
			if partition < 0 || partition >= partitions {
				run.fail(fault.Invalid.Errorf("Partition gave %d for the key %.100q, and the reducers are 0 to %d", partition, r.keys.AppendText(nil, key, " "), partitions-1))
				return 0
			}
			return partition
		}, nil
	case partitions == 1:
		return func([]byte) int { return 0 }, nil
	case r.job.TotalOrder:
		bounds, err := order.Load(run.Settings)
		partition := bounds.Partitioner()
		return func(key []byte) int { return partition(r.group(key)) }, err
	default:
		return func(key []byte) int { return sorter.Partition(r.group(key), partitions) }, nil
	}
}

func (r *runner[K, V, OutK, OutV]) Map(task *mr.Task, in *format.Reader, collector *sorter.Collector) error {
	run := &taskRun{Task: task, in: in}
	if collector == nil {
		return r.mapRecords(Named[K, V](&Task{run}, mr.MainOutput), math.MaxInt64)
	}
	partition, err := r.partitioner(run)
	if err != nil {
		return err
	}
	collect := func(key, value []byte) {
		if collector.AddTo(partition(key), key, value); collector.Err() != nil {
			run.fail(collector.Err())
		}
	}
	var size int64
	out := &Emitter[K, V]{Task: Task{run}, emit: func(key K, value V) {
		k, v := r.keys.View(key), r.values.View(value)
		size += int64(len(k) + len(v))
		collect(k, v)
	}}
	folds := r.job.Combine != nil && r.values.Flat
	if folds {
		collector.Limit = task.Memory / 2
		out.emit = r.beginFolding(task.Memory/2, collect)
	}
	if err := r.mapRecords(out, math.MaxInt64); err != nil {
		return err
	}
	if folds {
		r.table.Flush()
		size = r.table.KeyBytes + out.emitted*int64(len(r.values.View(*new(V))))
		task.Counters[counter.CombineInputRecords] += r.table.Absorbed
	}
	task.Counters[counter.MapOutputRecords], task.Counters[counter.MapOutputBytes] = out.emitted, size
	return run.failure
}

// beginFolding puts the table in front of collect.
func (r *runner[K, V, OutK, OutV]) beginFolding(memory int, collect func(key, value []byte)) func(K, V) {
	if r.table == nil {
		r.table = fold.New(r.job.Combine)
	}
	r.table.Reset(memory, func(key []byte, value V) { collect(key, r.values.View(value)) })
	add := fold.Adder[Text](r.table)
	if direct, isText := any(add).(func(K, V)); isText { // which is its own encoding
		return direct
	}
	return func(key K, value V) { add(r.keys.View(key), value) }
}

func (r *runner[K, V, OutK, OutV]) Reduce(task *mr.Task, in *sorter.Groups) error {
	run := &taskRun{Task: task}
	out := Named[OutK, OutV](&Task{run}, mr.MainOutput)
	groups := &Groups[K, V]{values: Values[V]{run: run, in: in, codec: r.values}, keys: r.keys, groupBy: r.job.GroupBy}
	if r.job.GroupBy > 0 {
		groups.values.keys, in.Together = r.keys, func(_, later []byte) bool { return bytes.HasPrefix(later, groups.prefix) }
	}
	reducer := r.job.Reducer
	if reducer == nil {
		reducer = r.reduceEach
	}
	err := groups.explain(reducer(groups, out))
	return cmp.Or(in.Err(), run.failure, err)
}

func (r *runner[K, V, OutK, OutV]) reduceEach(in *Groups[K, V], out *Emitter[OutK, OutV]) error {
	for key, more := in.next(); more; key, more = in.next() {
		if err := r.job.Reduce(key, &in.values, out); err != nil {
			return err
		}
	}
	return nil
}
