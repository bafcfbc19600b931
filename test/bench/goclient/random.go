package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/client"
)

// randomReads reads 4 KiB at a time from anywhere in one open file, and compares them with a local copy.
func (l load) randomReads(fsys *client.FS, remote, local string) error {
	file, err := fsys.OpenFile(remote)
	if err != nil {
		return err
	}
	defer file.Close()
	original, err := os.Open(local)
	if err != nil {
		return err
	}
	defer original.Close()
	for round := range l.rounds {
		var group errgroup.Group
		began := time.Now()
		for reader := range l.callers {
			random := rand.New(rand.NewPCG(uint64(round), uint64(reader)))
			group.Go(func() error { return compareAt(random, l.calls/l.callers, file.Info().Size(), file, original) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Println("seconds", time.Since(began).Seconds())
	}
	return nil
}

func compareAt(random *rand.Rand, reads int, size int64, file, original io.ReaderAt) error {
	got, want := make([]byte, 4096), make([]byte, 4096)
	for range reads {
		offset := random.Int64N(size - int64(len(got)))
		if _, err := file.ReadAt(got, offset); err != nil {
			return err
		}
		if _, err := original.ReadAt(want, offset); err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return fmt.Errorf("the bytes at %d are wrong", offset)
		}
	}
	return nil
}
