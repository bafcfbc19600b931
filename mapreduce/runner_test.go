package mapreduce

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/sorter"
	"github.com/gdfs/gdfs/proto/mrpb"
)

func eachWord[K, V any](record func(Text) (K, V)) func(Text, *Emitter[K, V]) error {
	return func(line Text, out *Emitter[K, V]) error {
		for word := range line.Words() {
			out.Emit(record(word))
		}
		return nil
	}
}

var (
	counts = Register("counts", Job[Text, int64, Text, int64]{
		Map: func(line Text, out *Emitter[Text, int64]) error {
			for word := range line.Words() {
				out.Emit(word, 1<<31)
			}
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
		Reduce:  Sum[Text, int64],
	})
	_ = Register("longest by initial", Job[string, Text, None, Text]{
		Map: eachWord(func(word Text) (string, Text) { return string(word[:1]), word }),
		Combine: func(a, b Text) Text {
			if len(b) > len(a) {
				return b
			}
			return a
		},
		Reduce: func(_ string, words *Values[Text], out *Emitter[None, Text]) error {
			for word := range words.All() {
				out.Emit(None{}, word)
			}
			return nil
		},
	})
	_ = Register("distinct lengths", Job[int, None, int, None]{
		Map:     eachWord(func(word Text) (int, None) { return 2 - len(word), None{} }),
		Combine: func(None, None) None { return None{} },
		Reduce: func(n int, _ *Values[None], out *Emitter[int, None]) error {
			out.Emit(n, None{})
			return nil
		},
	})
)

type input struct{ *bytes.Reader }

func (input) Close() error { return nil }

// bench runs a job's map and reduce in this process.
type bench struct {
	testing.TB
	job       mr.Job
	dir       string
	lines     format.Reader
	collector sorter.Collector
}

func newBench(t testing.TB, name string) *bench {
	job, err := lookUp(name)
	if err != nil {
		t.Fatal(err)
	}
	return &bench{TB: t, job: job, dir: t.TempDir()}
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) run(text []byte, out io.Writer) {
	const memory = 256 << 20
	task := &mr.Task{Counters: counter.Set{}, Memory: memory, Partitions: 1}
	spills := &sorter.Spills{Dir: b.dir, Partitions: 1, Width: 2, Combine: b.job.Combine(), Beat: func() {}}
	open := func(*mrpb.Range) (io.ReadSeekCloser, error) { return input{bytes.NewReader(text)}, nil }
	b.lines.Reset(format.Input{MaxRecord: memory}, open, &mrpb.Split{Ranges: []*mrpb.Range{{FileLength: int64(len(text)), Length: int64(len(text))}}})
	b.collector.Reset(spills, memory)
	b.must(b.job.Map(task, &b.lines, &b.collector))
	run, err := b.collector.Finish()
	b.must(err)
	groups, err := spills.Groups(nil)
	b.must(err)
	defer groups.Close()
	writer := format.OutputOf(nil).NewWriter(out, format.Text, format.Text)
	task.Output = func(string, format.Writable, format.Writable) (*format.Writer, error) { return writer, nil }
	b.must(b.job.Reduce(task, groups))
	b.must(writer.Close())
	if _, err := os.Stat(run.Path); err == nil {
		b.Error("a spill is left")
	}
}

func TestJobsOfEachShape(t *testing.T) {
	for name, want := range map[string]string{
		"counts":             "a\t4294967296\nabc\t2147483648\nbc\t2147483648\n",
		"longest by initial": "abc\nbc\n",
		"distinct lengths":   "-1\n0\n1\n",
	} {
		var out strings.Builder
		if newBench(t, name).run([]byte("a bc\nabc a\n"), &out); out.String() != want {
			t.Errorf("%s gives %q, want %q", name, out.String(), want)
		}
	}
}

// zipfText has words whose frequencies fall as those of a language do.
func zipfText(size int) (text []byte) {
	random := rand.New(rand.NewPCG(1, 0))
	ranks := rand.NewZipf(random, 1.1, 1, 1<<20)
	for len(text) < size {
		rank := ranks.Uint64()
		text = append(fmt.Appendf(text, "%x%.*s", rank, int(rank%7), "suffix"), "       \n"[random.IntN(8)])
	}
	return text
}

type sizedWord = Pair[Descending[int], Text]

func sizedWords(line Text, out *Emitter[sizedWord, float64]) error {
	for word := range line.Words() {
		out.Emit(sizedWord{Descending[int]{len(word)}, word}, 0.5)
	}
	return nil
}

var (
	_ = Register("by length", Job[sizedWord, float64, sizedWord, float64]{Map: sizedWords, GroupBy: 1, Reduce: Identity[sizedWord, float64]})
	_ = Register("by word", Job[sizedWord, float64, sizedWord, float64]{Map: sizedWords, Reduce: Identity[sizedWord, float64]})
)

func TestNoAllocationForEachRecord(t *testing.T) {
	for _, name := range []string{"counts", "by length", "by word"} {
		b, text := newBench(t, name), zipfText(1<<20)
		if allocations := testing.AllocsPerRun(1, func() { b.run(text, io.Discard) }); allocations > 400 {
			t.Errorf("%s: %v allocations for %d words", name, allocations, len(bytes.Fields(text)))
		}
	}
}

func BenchmarkWordCount(b *testing.B) {
	job, text := newBench(b, "counts"), zipfText(64<<20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		job.run(text, io.Discard)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, mistake := range map[string]func(){
		"two jobs are named": func() {
			Register("counts", Job[Text, int, Text, int]{Map: eachWord[Text, int](nil), Reduce: Sum[Text, int]})
		},
		"needs Map, Mapper or Mappers":             func() { Register("empty", Job[Text, int, Text, int]{}) },
		"cannot be a []*int: *int has no encoding": func() { Register("pointers", MapOnly[[]*int, int]{Map: eachWord[[]*int, int](nil)}) },
		"contains itself": func() {
			type tree struct{ Children []tree }
			Register("trees", MapOnly[tree, int]{Map: eachWord[tree, int](nil)})
		},
		"GroupBy is 1": func() {
			Register("flat", Job[Text, int, Text, int]{Map: eachWord[Text, int](nil), GroupBy: 1, Reduce: Sum[Text, int]})
		},
		"SpreadKeys needs TotalOrder": func() {
			Register("spread", Job[Text, int, Text, int]{Map: eachWord[Text, int](nil), SpreadKeys: true, Reduce: Sum[Text, int]})
		},
		"need Reduce": func() { Register("unsorted", MapOnly[Text, int]{Map: eachWord[Text, int](nil), TotalOrder: true}) },
		"cannot be \"WholeFileInputFormat\"": func() {
			Register("whole", MapOnly[Text, int]{Map: eachWord[Text, int](nil), OutputFormat: WholeFiles})
		},
		"must be run from a driver": func() {
			_, err := counts.Run(context.Background(), Config{})
			panic(err)
		},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			mistake()
		}()
	}
}
