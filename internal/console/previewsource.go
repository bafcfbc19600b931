package console

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/console/excerpt"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/plaintext"
)

// stored is a file's own bytes.
type stored struct {
	*client.File
	name string
}

func (s stored) Size() (int64, error) { return s.Info().Size(), nil }

func (s stored) Range(from, to int64) (data []byte, size int64, err error) {
	size = s.Info().Size()
	if data = make([]byte, max(0, min(to, size)-from)); len(data) > 0 {
		if err = checkReachable(s.File, s.name, from, to); err == nil {
			_, err = s.ReadAt(data, from)
		}
	}
	return data, size, err
}

// unpacked is the text of a compressed file or a SequenceFile.
type unpacked struct {
	ctx      context.Context
	turns    chan struct{}
	file     stored
	encoding plaintext.Encoding
}

var errTooDeep = explained{fault.Invalid, ui.Notice{
	Title:  "The preview ends after " + ui.Bytes(maxUnpacked),
	Remedy: "A file like this can be decoded only from its start. `gdfs dfs -text` prints all of it.",
	Link:   ui.Link{Text: "Go to the start", URL: "?offset=0"},
}}

func (u *unpacked) Size() (int64, error) {
	_, size, err := u.Range(maxUnpacked, maxUnpacked+1)
	if err == nil && size == excerpt.Unknown {
		err = errTooDeep
	}
	return size, err
}

func (u *unpacked) Range(from, to int64) ([]byte, int64, error) {
	if from > maxUnpacked {
		return nil, 0, errTooDeep
	}
	select {
	case u.turns <- struct{}{}:
		defer func() { <-u.turns }()
	case <-u.ctx.Done():
		return nil, 0, context.Cause(u.ctx)
	}
	if _, err := u.file.Seek(0, io.SeekStart); err != nil {
		return nil, 0, err
	}
	w := &window{from: from, to: to}
	err := u.encoding.Print(w, bufio.NewReader(&ration{u.ctx, u.file, 2 * maxUnpacked}), u.file.Info().Size(), maxRecord)
	if w.passed >= to {
		return w.kept.Bytes(), excerpt.Unknown, nil
	}
	return w.kept.Bytes(), w.passed, err
}

// window keeps a range of what is written to it, and fails the writer once it has all of that.
type window struct {
	from, to, passed int64
	kept             bytes.Buffer
}

func (w *window) Write(p []byte) (int, error) {
	at := func(offset int64) int64 { return min(max(0, offset-w.passed), int64(len(p))) }
	w.kept.Write(p[at(w.from):at(w.to)])
	if w.passed += int64(len(p)); w.passed >= w.to {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// ration stops a decoder whose input yields nothing, however long it is read.
type ration struct {
	ctx  context.Context
	in   io.Reader
	left int
}

func (r *ration) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	if r.left <= 0 {
		return 0, errTooDeep
	}
	n, err := r.in.Read(p)
	r.left -= n
	return n, err
}
