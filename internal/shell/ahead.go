package shell

import (
	"bytes"
	"io"
	"iter"

	"github.com/gdfs/gdfs/internal/transfer"
)

// maxEarly is the size of the largest file that is read ahead. In a larger one the trips to open it matter little.
const maxEarly = transfer.PacketSize

// readAhead yields items in order, and meanwhile reads the small files of a cluster among those that follow.
func readAhead(items iter.Seq[item]) iter.Seq[item] {
	return func(yield func(item) bool) {
		var line []item
		for it := range items {
			if len(line) > 0 && !it.isLocal() && !it.isDir() && it.info.Size() <= maxEarly {
				it.early = startReading(it)
			}
			if line = append(line, it); len(line) > defaultThreads {
				if !yield(line[0]) {
					return
				}
				line = line[1:]
			}
		}
		for _, it := range line {
			if !yield(it) {
				return
			}
		}
	}
}

type contents struct{ *bytes.Reader }

func (contents) Close() error { return nil }

// startReading keeps quiet about a failure, which shows when the file is read in its turn.
func startReading(it item) func() io.ReadSeekCloser {
	read := make(chan io.ReadSeekCloser, 1)
	go func() {
		defer close(read)
		file, err := it.cluster().OpenFile(it.path)
		if err != nil {
			return
		}
		defer file.Close()
		if file.Info().IsDir() || file.Info().Size() > maxEarly { // it has changed since it was listed
			return
		}
		data := make([]byte, file.Info().Size())
		if _, err := io.ReadFull(file, data); err == nil {
			read <- contents{bytes.NewReader(data)}
		}
	}()
	return func() io.ReadSeekCloser { return <-read }
}
