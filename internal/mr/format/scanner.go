// Package format turns input files into splits and records, and results into files.
package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
)

const bufferSize = 256 << 10

var utf8Mark = []byte("\xef\xbb\xbf")

// disguises are how files begin whose lines and words are not what their bytes suggest. No text begins so.
var disguises = []struct{ start, verdict string }{
	{"\xff\xfe", utf16},
	{"\xfe\xff", utf16},
	{"\x1f\x8b\x08", "it is compressed with gzip; give it a name that ends in .gz"},
	{"\x28\xb5\x2f\xfd", "it is compressed with zstd; give it a name that ends in .zst"},
	{"BZh91AY&SY", "it is compressed with bzip2; give it a name that ends in .bz2"},
	{"\xfd7zXZ\x00", "it is compressed with xz; unpack it first"},
	{"\x04\x22\x4d\x18", "it is compressed by the lz4 command, whose format is not Hadoop's; unpack it first"},
	{SequenceMagic, "it is a SequenceFile; pass -D " + conf.InputFormat.Name + "=SequenceFileInputFormat or, for a job that reads only text, convert it with `gdfs dfs -text`"},
	{"Obj\x01", "it is an Avro file; export it as text"},
	{"PAR1\x15", "it is a Parquet file; export it as text"},
	{"PK\x03\x04", "it is a zip archive or an office document; unpack it, or save it as text"},
}

const (
	utf16 = "it is UTF-16 text, which a job would read as bytes with a NUL in each letter; convert it first: iconv -f UTF-16 -t UTF-8"

	longestDisguise = 10
)

// scanner cuts a stream into lines that end in LF, CR or CRLF, and returns their bytes untouched.
type scanner struct {
	in        io.Reader
	maxLine   int
	delimiter []byte // if it is not empty, the only ending

	buf    []byte // holds unread; kept from stream to stream
	unread []byte
	offset int64 // of unread in the stream
	last   int64 // the last offset at which a line of the range may start; -1 between ranges
	mark   int64 // the length of the byte order mark
	hasCR  bool  // unread may hold a CR. Most text has none, and is searched for LF alone
	err    error // what follows unread
}

func (s *scanner) reset(in io.Reader, offset, last int64) {
	if s.buf == nil {
		s.buf = make([]byte, bufferSize)
	}
	s.in, s.unread, s.offset, s.last, s.mark, s.hasCR, s.err = in, s.buf[:0], offset, last, 0, false, nil
}

// fill reads more, and reports whether there was any.
func (s *scanner) fill() bool {
	for s.err == nil {
		kept := len(s.unread)
		if kept > s.maxLine {
			s.err = tooLong("the line", s.offset, s.maxLine)
			break
		}
		if most := s.maxLine + bufferSize; kept > len(s.buf)/2 && len(s.buf) < most {
			s.buf = make([]byte, min(2*len(s.buf), most))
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
	if len(s.delimiter) > 0 {
		if i := bytes.Index(s.unread[from:], s.delimiter); i >= 0 {
			return from + i, len(s.delimiter)
		} else if s.err == nil {
			return max(from, len(s.unread)-len(s.delimiter)+1), 0
		}
		return len(s.unread), 0
	}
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
	if !s.hasCR && len(s.delimiter) == 0 { // nearly every line, for which a call less matters
		if at := bytes.IndexByte(s.unread, '\n'); at >= 0 {
			line := s.unread[:at:at]
			s.consume(at + 1)
			return line, true
		}
	}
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

// skipLine moves past the next line ending, however far that is, but gives up once it has left the range.
func (s *scanner) skipLine() {
	for more := true; s.offset <= s.last; more = s.fill() {
		at, width := s.ending(0)
		if s.consume(at + width); width > 0 || !more {
			return
		}
	}
}

// skipMark drops a byte order mark, as Hadoop does, and refuses a file in disguise.
func (s *scanner) skipMark() error {
	for len(s.unread) < min(longestDisguise, s.maxLine) && s.fill() {
		s.hasCR = true
	}
	for _, d := range disguises {
		if bytes.HasPrefix(s.unread, []byte(d.start)) {
			return fault.Invalid.Errorf("%s", d.verdict)
		}
	}
	if bytes.HasPrefix(s.unread, utf8Mark) {
		s.consume(len(utf8Mark))
		s.mark, s.last = s.offset, max(s.last, s.offset) // the first line is this range's, even if the mark alone outlasts it
	}
	return nil
}

// ErrLongLine is how EachLine refuses a line past its limit.
var ErrLongLine = errors.New("a line is too long")

// EachLine passes the lines of a stream to take, each without its ending and valid only during the call.
func EachLine(in io.Reader, maxLine int, take func(line []byte) error) error {
	s := scanner{maxLine: maxLine}
	s.reset(in, 0, 0)
	for line, ok := s.line(); ok; line, ok = s.line() {
		if err := take(line); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(s.err, io.EOF):
		return nil
	case len(s.unread) > maxLine:
		return ErrLongLine
	}
	return s.err
}
