package shell

import (
	"context"
	"errors"
	"io"
)

// meteredReader counts towards the progress, ends with the command, and remembers whether a failure was the source's.
type meteredReader struct {
	session *session
	source  io.Reader
	err     error
}

func (s *shell) meter(source io.Reader) *meteredReader {
	return &meteredReader{session: s.session, source: source}
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.err = context.Cause(m.session.ctx); m.err != nil {
		return 0, m.err
	}
	n, err := m.source.Read(p)
	if m.session.progress.done.Add(int64(n)); !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}

// interruptible returns a reader of r that fails when the command is interrupted, even while r blocks.
func (s *shell) interruptible(r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(s.ctx, func() { writer.CloseWithError(context.Cause(s.ctx)) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}

// interruptibleIfSpecial is for a source that may be a pipe or a device.
func (s *shell) interruptibleIfSpecial(source item, r io.Reader) io.Reader {
	if source.info.Mode().IsRegular() {
		return r
	}
	return s.interruptible(r)
}

// lateFile is open only from its first read to its last, so that any number can be joined.
type lateFile struct {
	item
	file io.ReadCloser
}

func (f *lateFile) Read(p []byte) (int, error) {
	if f.file == nil {
		file, err := f.open()
		if err != nil {
			return 0, err
		}
		f.file = file
	}
	n, err := f.file.Read(p)
	if err != nil {
		f.file.Close()
	}
	return n, err
}

// chain is io.MultiReader for parts that are made one at a time.
type chain struct {
	next    func() (io.Reader, bool)
	current io.Reader
}

func (c *chain) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if c.current == nil {
			part, more := c.next()
			if !more {
				return 0, io.EOF
			}
			c.current = part
		}
		if n, err = c.current.Read(p); err == io.EOF { // an error that only wraps it is no end
			c.current, err = nil, nil
		}
	}
	return n, err
}
