// Index lists, for each word, the files that it occurs in. Copy this directory to start a job of your own.
//
//	gyarn jar ./examples/index -D index.shortest=4 /books /index
package main

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	mr "github.com/gdfs/gdfs/mapreduce"
)

var index = mr.Register("index", mr.Job[mr.Text, string, mr.Text, string]{
	Map: func(line mr.Text, out *mr.Emitter[mr.Text, string]) error {
		shortest, _ := strconv.Atoi(out.Setting("index.shortest"))
		for word := range line.Words() {
			if len(word) < shortest {
				out.Count("Index", "Short words", 1)
				continue
			}
			out.Emit(bytes.ToLower(word), path.Base(out.InputFile()))
		}
		return nil
	},
	Reduce: func(word mr.Text, files *mr.Values[string], out *mr.Emitter[mr.Text, string]) error {
		distinct := map[string]bool{}
		for file := range files.All() {
			distinct[file] = true
		}
		out.Emit(word, strings.Join(slices.Sorted(maps.Keys(distinct)), ","))
		return nil
	},
})

func main() { mr.Main(index.Command) }
