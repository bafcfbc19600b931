// Package format turns input files into splits and lines, and results into text.
package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/gdfs/gdfs/internal/fault"
)

const bufferSize = 256 << 10

var (
	utf8Mark   = []byte("\xef\xbb\xbf")
	utf16Marks = [][]byte{[]byte("\xff\xfe"), []byte("\xfe\xff")}
)

// scanner cuts a stream into lines that end in LF, CR or CRLF, and returns their bytes untouched.
type scanner struct {
	in      io.Reader
	maxLine int

	buf    []byte // holds unread; kept from stream to stream
	unread []byte
	offset int64 // of unread in the stream
	hasCR  bool  // unread may hold a CR. Most text has none, and is searched for LF alone
	err    error // what follows unread
}

func (s *scanner) reset(in io.Reader, offset int64) {
	if s.buf == nil {
		s.buf = make([]byte, bufferSize)
	}
	s.in, s.unread, s.offset, s.hasCR, s.err = in, s.buf[:0], offset, false, nil
}

// fill reads more, and reports whether there was any.
func (s *scanner) fill() bool {
	for s.err == nil {
		kept := len(s.unread)
		if kept > s.maxLine {
			s.err = fault.Invalid.Errorf("the line at byte %d is longer than %d bytes, an eighth of the container's memory; raise mapreduce.map.memory.mb",
				s.offset, s.maxLine)
			break
		}
		if kept > len(s.buf)/2 {
			s.buf = make([]byte, min(2*len(s.buf), s.maxLine+bufferSize))
		}
		if kept > 0 && &s.unread[0] != &s.buf[0] {
			copy(s.buf, s.unread)
		}
		var n int
		n, s.err = s.in.Read(s.buf[kept:])
		if s.unread = s.buf[:kept+n]; n > 0 {
			// Of what was kept, only the last byte can be a CR: any other would have ended a line.
			s.hasCR = bytes.IndexByte(s.unread[max(0, kept-1):], '\r') >= 0
			return true
		}
	}
	return false
}

func (s *scanner) consume(n int) {
	s.unread = s.unread[n:]
	s.offset += int64(n)
}

// ending finds the first line ending at or after from. If none is known yet, width is 0, and at is where to search on.
func (s *scanner) ending(from int) (at, width int) {
	if !s.hasCR {
		if i := bytes.IndexByte(s.unread[from:], '\n'); i >= 0 {
			return from + i, 1
		}
		return len(s.unread), 0
	}
	// Each search is bounded, so that text with only one kind of ending is not searched to its end for the other.
	const stride = 256
	for ; from < len(s.unread); from += stride {
		window := s.unread[from:min(len(s.unread), from+stride)]
		lf := bytes.IndexByte(window, '\n')
		if lf >= 0 {
			window = window[:lf]
		}
		switch cr := bytes.IndexByte(window, '\r'); {
		case cr < 0 && lf < 0:
		case cr < 0:
			return from + lf, 1
		case from+cr+1 == len(s.unread) && s.err == nil:
			return from + cr, 0 // an LF may follow
		case from+cr+1 < len(s.unread) && s.unread[from+cr+1] == '\n':
			return from + cr, 2
		default:
			return from + cr, 1
		}
	}
	return len(s.unread), 0
}

// line returns the next line without its ending. It is valid until the next call.
func (s *scanner) line() ([]byte, bool) {
	at, width := s.ending(0)
	for width == 0 {
		more := s.fill()
		if at, width = s.ending(at); !more && width == 0 {
			if len(s.unread) == 0 || !errors.Is(s.err, io.EOF) {
				return nil, false
			}
			break
		}
	}
	line := s.unread[:at:at]
	s.consume(at + width)
	return line, true
}

// skipLine moves past the next line ending, however far that is, but gives up once it has passed limit.
func (s *scanner) skipLine(limit int64) {
	for more := true; s.offset <= limit; more = s.fill() {
		at, width := s.ending(0)
		if s.consume(at + width); width > 0 || !more {
			return
		}
	}
}

// skipMark drops a byte order mark, as Hadoop does, and refuses text whose lines and words are not what their bytes suggest.
func (s *scanner) skipMark() error {
	for len(s.unread) < len(utf8Mark) && s.fill() {
		s.hasCR = true
	}
	for _, mark := range utf16Marks {
		if bytes.HasPrefix(s.unread, mark) {
			return fault.Invalid.Errorf("it is UTF-16 text, which a job would read as bytes with a NUL in each letter; " +
				"convert it first: iconv -f UTF-16 -t UTF-8")
		}
	}
	if bytes.HasPrefix(s.unread, utf8Mark) {
		s.consume(len(utf8Mark))
	}
	return nil
}
