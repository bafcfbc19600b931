package shell

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

func text(s *shell) {
	for _, it := range s.expand(s.args) {
		s.printFile(it, func(file io.ReadSeeker) error {
			err := decompress(s.out, bufio.NewReaderSize(s.meter(file), 1<<16), path.Ext(it.path))
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return errors.New("the compressed data is cut off")
			}
			return err
		})
	}
}

func decompress(w io.Writer, r *bufio.Reader, suffix string) error {
	magic, err := r.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch start := string(magic); {
	case start == "":
		return nil
	case strings.HasPrefix(start, "\x1f\x8b"), suffix == ".gz":
		members, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		return pour(w, members)
	case suffix == ".bz2":
		return pour(w, bzip2.NewReader(r))
	case suffix == ".deflate":
		return inflate(w, r)
	case suffix == ".zst":
		frames, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer frames.Close()
		return pour(w, frames)
	case start == "SEQ\x06", start == "Obj\x01", suffix == ".snappy", suffix == ".lz4":
		return errors.New("sequence, Avro, Snappy and LZ4 files cannot be decoded; -cat prints the bytes")
	}
	return pour(w, r)
}

// inflate reads one zlib stream after another.
func inflate(w io.Writer, r *bufio.Reader) error {
	for {
		if _, err := r.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		stream, err := zlib.NewReader(r)
		if err == nil {
			err = pour(w, stream)
		}
		if err != nil {
			return err
		}
	}
}
