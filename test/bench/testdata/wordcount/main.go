// Wordcount is the first job of docs/job-api.md.
package main

import mr "github.com/gdfs/gdfs/mapreduce"

var wordCount = mr.Register("wordcount", mr.Job[mr.Text, int64, mr.Text, int64]{
	Map: func(line mr.Text, out *mr.Emitter[mr.Text, int64]) error {
		for word := range line.Words() {
			out.Emit(word, 1)
		}
		return nil
	},
	Combine: func(a, b int64) int64 { return a + b },
	Reduce:  mr.Sum[mr.Text, int64],
})

func main() { mr.Main(wordCount.Command) }
