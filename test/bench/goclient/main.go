// Goclient is the benchmark's user of package client, and of WebHDFS where that takes many calls.
//
//	goclient put LOCAL REMOTE
//	goclient cat REMOTE
//	goclient random-reads REMOTE LOCAL READERS READS ROUNDS
//	goclient calls CALLERS CALLS ROUNDS
//	goclient webhdfs URL[,URL...] CALLERS CALLS ROUNDS
//	goclient longest-pause COMMAND...
//
// calls and webhdfs do what MetaBench in test/peers/java does, and random-reads what RandomReads does. They print the same.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
)

func main() { cli.Main("goclient", run) }

func run(_ context.Context, args []string) error {
	fsys, err := client.NewFS(client.Config{})
	if err != nil {
		return err
	}
	defer fsys.Close()
	is := func(format string, values ...any) bool {
		_, err := fmt.Sscanf(strings.Join(args, " "), format, values...)
		return err == nil
	}
	var l load
	var urls, local, remote string
	switch {
	case is("put %s %s", &local, &remote):
		file, err := os.Open(local)
		if err != nil {
			return err
		}
		defer file.Close()
		return fsys.Upload(remote, file, client.CreateOptions{})
	case is("cat %s", &remote):
		file, err := fsys.OpenFile(remote)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.WriteTo(os.Stdout)
		return err
	case is("random-reads %s %s %d %d %d", &remote, &local, &l.callers, &l.calls, &l.rounds):
		return l.randomReads(fsys, remote, local)
	case is("calls %d %d %d", &l.callers, &l.calls, &l.rounds):
		return l.compare(native(fsys))
	case is("webhdfs %s %d %d %d", &urls, &l.callers, &l.calls, &l.rounds):
		var systems []system
		for url := range strings.SplitSeq(urls, ",") {
			systems = append(systems, webHDFS(url, fsys.User(), l.callers))
		}
		return l.compare(systems...)
	case len(args) > 1 && args[0] == "longest-pause":
		return longestPause(fsys, args[1:])
	}
	return cli.Usagef("Usage: see `go doc ./test/bench/goclient`")
}
