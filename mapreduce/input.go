package mapreduce

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/mapreduce/internal/codec"
)

// Input is a map task's share of the job's input. It can be read once. If reading fails, a loop over it ends early and the task fails.
type Input struct {
	run    *taskRun
	left   int64 // records, before a sample has enough
	inside bool  // a record is at hand
}

func (in *Input) next() (value Text, ok bool) {
	in.inside = false
	if in.left == 0 || in.run.failure != nil {
		return nil, false
	}
	in.left--
	in.run.Pulse.Beat()
	value, in.inside = in.run.in.Next()
	return value, in.inside
}

// Lines yields the value of each record: a line without its ending, or what else the format has. It is valid until the next.
func (in *Input) Lines() iter.Seq[Text] {
	return func(yield func(Text) bool) {
		for line, more := in.next(); more && yield(line); line, more = in.next() {
			continue
		}
	}
}

// Rows yields the task's share of the numbers of Config.Rows, which are consecutive.
func (in *Input) Rows() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for run := in.run; run.RowsDone < min(run.Split.Rows, in.left) && run.failure == nil; run.Pulse.Beat() {
			if run.RowsDone++; !yield(run.Split.FirstRow + run.RowsDone - 1) {
				return
			}
		}
	}
}

// Records yields the key and the value of each record, as the given types. A Text is valid until the next record.
//
// What a job has written to SequenceFiles comes back as it was. Text is parsed, a struct's from fields with tabs between them,
// and numbers convert where they fit. A record that does not fit fails the job. None fits everything.
func Records[K, V any](in *Input) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		keys, keyErr := codec.New[K]()
		values, valueErr := codec.New[V]()
		err := cmp.Or(keyErr, valueErr)
		reader, separator := in.run.in, conf.KeyValueSeparator.Get(in.run.Settings)[:1]
		for err == nil {
			payload, more := in.next()
			if !more {
				return
			}
			keyType, valueType := reader.Types()
			key, keyErr := keys.Read(keyType, reader.Key(), separator)
			value, valueErr := values.Read(valueType, payload, separator)
			if keyErr != nil || valueErr != nil {
				err = cmp.Or(keyErr, valueErr)
			} else if !yield(key, value) {
				return
			}
		}
		in.run.fail(in.explain(fault.Invalid.Errorf("%v", err)))
	}
}

// explain adds to an error the record at hand.
func (in *Input) explain(err error) error {
	if err == nil || !in.inside {
		return err
	}
	return fmt.Errorf("%w, at %s", err, in.run.in.Position())
}
