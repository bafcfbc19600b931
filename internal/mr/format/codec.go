package format

import (
	"bufio"
	"compress/bzip2"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/gdfs/gdfs/internal/fault"
)

type decompressor func(io.Reader) (io.ReadCloser, error)

// codecOf goes by the suffix, as Hadoop does. It returns nil for plain text. One map reads all of a compressed file.
func codecOf(name string) decompressor {
	switch path.Ext(name) {
	case ".gz":
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(bufio.NewReaderSize(r, bufferSize)) }
	case ".deflate":
		return func(r io.Reader) (io.ReadCloser, error) { return zlib.NewReader(bufio.NewReaderSize(r, bufferSize)) }
	case ".bz2":
		return func(r io.Reader) (io.ReadCloser, error) {
			return io.NopCloser(bzip2.NewReader(bufio.NewReaderSize(r, bufferSize))), nil
		}
	case ".zst":
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	case ".snappy", ".lz4":
		return func(io.Reader) (io.ReadCloser, error) {
			return nil, fault.Invalid.Errorf("%s files cannot be read; use plain text, .gz, .bz2, .deflate or .zst", path.Ext(name))
		}
	}
	return nil
}
