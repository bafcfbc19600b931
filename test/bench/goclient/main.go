// Goclient is the benchmark's user of package client.
//
//	goclient put LOCAL REMOTE | cat REMOTE | namespace CALLERS CALLS ROUNDS
//
// namespace prints "OPERATION seconds N" for each kind of call in each round, as test/peers/java/MetaBench.java does.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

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
	var callers, calls, rounds int
	switch _, err := fmt.Sscanf(strings.Join(args, " "), "namespace %d %d %d", &callers, &calls, &rounds); {
	case err == nil:
		return timeNamespace(fsys, callers, calls, rounds)
	case len(args) == 3 && args[0] == "put":
		local, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer local.Close()
		return fsys.Upload(args[2], local, client.CreateOptions{})
	case len(args) == 2 && args[0] == "cat":
		remote, err := fsys.OpenFile(args[1])
		if err != nil {
			return err
		}
		defer remote.Close()
		_, err = remote.WriteTo(os.Stdout)
		return err
	}
	return cli.Usagef("Usage: goclient put LOCAL REMOTE | cat REMOTE | namespace CALLERS CALLS ROUNDS")
}

// timeNamespace checks itself: each operation fails unless the one before it has done its work.
func timeNamespace(fsys *client.FS, callers, calls, rounds int) error {
	operations := []struct {
		name string
		call func(name string) error
	}{
		{"mkdir", func(name string) error { return fsys.MkdirAll(name+".d", 0o777) }},
		{"create", func(name string) error {
			w, err := fsys.Create(name)
			if err != nil {
				return err
			}
			return w.Close()
		}},
		{"stat", func(name string) error { _, err := fsys.Stat(name); return err }},
		{"rename", func(name string) error { return fsys.Rename(name, name+".r") }},
		{"delete", func(name string) error { return fsys.Remove(name + ".r") }},
	}
	for round := range rounds {
		for _, operation := range operations {
			var group errgroup.Group
			began := time.Now()
			for caller := range callers {
				group.Go(func() (err error) {
					for i := 0; i < calls/callers && err == nil; i++ {
						err = operation.call(fmt.Sprintf("/metabench/%d/%d/f%d", round, caller, i))
					}
					return err
				})
			}
			if err := group.Wait(); err != nil {
				return err
			}
			fmt.Println(operation.name, "seconds", time.Since(began).Seconds())
		}
	}
	return fsys.RemoveAll("/metabench")
}
