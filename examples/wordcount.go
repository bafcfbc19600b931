package examples

import "github.com/gdfs/gdfs/mapreduce"

// WordCount counts how often each word of its input occurs.
var WordCount = mapreduce.Register("wordcount", mapreduce.Job[mapreduce.Text, int64, mapreduce.Text, int64]{
	Map: func(line mapreduce.Text, out *mapreduce.Emitter[mapreduce.Text, int64]) error {
		for word := range line.Words() {
			out.Emit(word, 1)
		}
		return nil
	},
	Combine: func(a, b int64) int64 { return a + b },
	Reduce:  mapreduce.Sum[mapreduce.Text, int64],
})
