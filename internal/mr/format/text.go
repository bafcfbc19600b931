package format

import "io"

// TextWriter writes a job's results as lines.
type TextWriter struct {
	// Line is where the caller appends the text of a record, before it calls EndLine. Earlier lines may precede it.
	Line []byte
	// Lines and Bytes count what has been written.
	Lines, Bytes int64

	out io.Writer
	err error
}

// NewTextWriter returns a writer that the caller must Flush.
func NewTextWriter(out io.Writer) *TextWriter { return &TextWriter{out: out} }

// EndLine ends a record. After a failure it drops records; see Err.
func (w *TextWriter) EndLine() {
	w.Lines++
	if w.Line = append(w.Line, '\n'); len(w.Line) >= bufferSize/4 {
		_ = w.Flush() // kept for Err
	}
}

// Flush writes what is buffered, and returns Err.
func (w *TextWriter) Flush() error {
	if w.err == nil {
		_, w.err = w.out.Write(w.Line)
	}
	w.Bytes, w.Line = w.Bytes+int64(len(w.Line)), w.Line[:0]
	return w.err
}

// Err returns the first failure to write.
func (w *TextWriter) Err() error { return w.err }
