package shell

import (
	"cmp"
	"io"
	"math"
	"time"

	"github.com/gdfs/gdfs/internal/wake"
)

// excerpt is how many bytes -head and -tail print.
const excerpt = 1024

// printFile opens a file for show, which writes to standard output.
func (s *shell) printFile(it item, show func(io.ReadSeeker) error) bool {
	if !s.isFile(it) {
		return false
	}
	file, err := it.open()
	if err == nil {
		err = show(file)
		file.Close()
	}
	if failed := s.out.Flush(); failed != nil {
		s.abort(failed)
	}
	return s.check(it, err) && s.ctx.Err() == nil
}

func cat(s *shell) {
	for it := range readAhead(s.expand(s.args)) {
		s.printFile(it, func(file io.ReadSeeker) error { return pour(s.out, s.meter(file)) })
	}
}

func head(s *shell) {
	for it := range s.expand(s.args) {
		s.printFile(it, func(file io.ReadSeeker) error { return pour(s.out, io.LimitReader(file, excerpt)) })
	}
}

func tail(s *shell) {
	pause, ok := s.number("-s", cmp.Or(s.flags["s"], "1000"), 1, math.MaxInt32)
	if !ok {
		return
	}
	items := s.expand(s.args)
	if s.has("f") && areSeveral(items) {
		s.refuse("-f follows one file, and %s matches several", s.args[0])
		return
	}
	for it := range items {
		offset := int64(-1)
		printNew := func(file io.ReadSeeker) error {
			size, err := file.Seek(0, io.SeekEnd) // which, unlike the listed size, counts all that has been flushed
			if err != nil {
				return err
			}
			if offset > size {
				s.remark("tail: `%s': the file has become shorter", it)
			}
			if offset < 0 || offset > size {
				offset = max(0, size-excerpt)
			}
			if _, err := file.Seek(offset, io.SeekStart); err != nil {
				return err
			}
			printed, err := io.Copy(s.out, file)
			offset += printed
			return err
		}
		for s.printFile(it, printNew) && s.has("f") {
			wake.Sleep(s.ctx, time.Duration(pause)*time.Millisecond)
		}
	}
}

func checksum(s *shell) {
	s.each(s.expand(s.args), func(s *shell, it item) {
		if !s.isFile(it) || !s.inSomeCluster(it) {
			return
		}
		file, err := it.cluster().OpenFile(it.path)
		if !s.check(it, err) {
			return
		}
		defer file.Close()
		switch sum, err := file.Checksum(); {
		case !s.check(it, err):
		case s.has("v"):
			s.printf("%s\t%s\t%x\tBlockSize=%d\n", it, sum.Algorithm, sum.Bytes, it.info.BlockSize())
		default:
			s.printf("%s\t%s\t%x\n", it, sum.Algorithm, sum.Bytes)
		}
	})
}
