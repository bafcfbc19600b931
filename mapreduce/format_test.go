package mapreduce_test

import (
	mr "github.com/gdfs/gdfs/mapreduce"
)

var inPairs = mr.Register("in pairs", mr.Job[int64, string, int64, string]{
	InputFormat: mr.LinesPerMap(2),
	Mapper: mr.EachRecord(func(offset int64, line string, out *mr.Emitter[int64, string]) error {
		out.Emit(offset, line)
		return nil
	}),
})

// Without reducers each map writes a part, which shows the lines that it was given.
func ExampleLinesPerMap() {
	defer scratch("in", "a\nb\nc\nd\ne\n")()
	run(inPairs, mr.Config{Inputs: []string{"in"}, Output: "out"})
	show("out/part-*")
	// Output:
	// out/part-m-00000:
	// 0	a
	// 2	b
	// out/part-m-00001:
	// 4	c
	// 6	d
	// out/part-m-00002:
	// 8	e
}
