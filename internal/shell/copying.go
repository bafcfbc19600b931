package shell

import (
	"cmp"
	"io/fs"

	"golang.org/x/sync/errgroup"
)

// defaultThreads is enough for small files to share the syncs of the namenode and the datanodes.
const defaultThreads = 64

var replaceHint = hint{fs.ErrExist, "use -f to replace it"}

// copying is one run of -put or -get.
type copying struct {
	*shell
	files errgroup.Group
	after []func() // for directories, whose times their files would change
}

func (s *shell) beginCopying() *copying {
	c := &copying{shell: s}
	c.files.SetLimit(cmp.Or(s.flags["t"], defaultThreads))
	return c
}

func (c *copying) file(work func()) {
	c.files.Go(func() error {
		work()
		return nil
	})
}

func (c *copying) finish() {
	_ = c.files.Wait() // each has complained for itself
	for _, step := range c.after {
		step()
	}
}

// operands returns the sources and the destination, which is "." if there is just one operand.
func (s *shell) operands() (sources []string, destination string) {
	if last := len(s.args) - 1; last > 0 {
		return s.args[:last], s.args[last]
	}
	return s.args, "."
}
