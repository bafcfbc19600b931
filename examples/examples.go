// Package examples holds the jobs that `gyarn jar NAME` runs. They use only the public API, as any other job would.
package examples

import "github.com/gdfs/gdfs/mapreduce"

// Program is a built-in job.
type Program struct {
	Name, Summary string
	Driver        mapreduce.Driver
}

// Programs lists them.
var Programs = []Program{
	{"wordcount", "counts the words in the input files", WordCount.Command},
}
