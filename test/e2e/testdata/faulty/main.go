// Faulty is word count with faults that a test can ask for:
//
//	-D hold=map|reduce -D gate=FILE   tasks of that phase create FILE.reached, and wait until FILE exists
//	-D fault=panic|error|exit|hang    what the first map does on its first attempt, or with -D always=true on each
//	-D scatter=true                   maps give each word a random suffix, which reducers take off
package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	mr "github.com/gdfs/gdfs/mapreduce"
)

var job = mr.Register("faulty", mr.Job[mr.Text, int64, mr.Text, int64]{
	Map: func(line mr.Text, out *mr.Emitter[mr.Text, int64]) error {
		hold(&out.Task, "map")
		for word := range line.Words() {
			if out.Setting("scatter") != "" {
				word = fmt.Appendf(word, " %d", rand.IntN(1000))
			}
			out.Emit(word, 1)
		}
		return misbehave(&out.Task)
	},
	Reduce: func(word mr.Text, counts *mr.Values[int64], out *mr.Emitter[mr.Text, int64]) error {
		hold(&out.Task, "reduce")
		word, _, _ = bytes.Cut(word, []byte(" "))
		return mr.Sum(word, counts, out)
	},
})

var passed bool

func hold(task *mr.Task, phase string) {
	if gate := task.Setting("gate"); !passed && task.Setting("hold") == phase {
		_ = os.WriteFile(gate+".reached", nil, 0o600)
		for _, err := os.Stat(gate); err != nil; _, err = os.Stat(gate) {
			time.Sleep(5 * time.Millisecond)
		}
		passed = true
	}
}

func misbehave(task *mr.Task) error {
	if !strings.Contains(task.Attempt(), "_m_000000_") || task.Setting("always") == "" && !strings.HasSuffix(task.Attempt(), "_0") {
		return nil
	}
	switch task.Setting("fault") {
	case "panic":
		panic("the map has panicked")
	case "error":
		return errors.New("the map has failed")
	case "exit":
		fmt.Fprintln(os.Stderr, "the map's last words")
		os.Exit(0)
	case "hang":
		time.Sleep(time.Hour)
	}
	return nil
}

func main() { mr.Main(job.Command) }
