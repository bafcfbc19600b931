package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/gdfs/gdfs/internal/fault"
)

// complain prints one line of error, and lets the command go on.
func (s *shell) complain(format string, args ...any) {
	if s.ctx.Err() == nil { // after that, everything fails for the one reason
		s.remark("%s: %s", s.name, fmt.Sprintf(format, args...))
		s.fail()
	}
}

func (s *shell) fail() { s.inOrder(func() { s.status = s.tool.failure }) }

// hint is a remedy for errors of one kind.
type hint struct {
	kind   error
	remedy string
}

// check reports whether err is nil, and otherwise complains of it.
func (s *shell) check(path any, err error, hints ...hint) bool {
	if err == nil {
		return true
	}
	op := ""
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		op, err = pathErr.Op, pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	if errors.Is(err, fault.Unavailable) && op != "read" || errors.Is(err, fault.NoRoom) {
		s.abort(err) // every other path would wait as long, to fail alike
		return false
	}
	text := describe(path, op, err)
	if i := slices.IndexFunc(hints, func(h hint) bool { return errors.Is(err, h.kind) }); i >= 0 {
		text += "; " + hints[i].remedy
	}
	s.complain("%s", text)
	return false
}

// describe puts an error, of the cluster or of the local disk, in Hadoop's words.
func describe(path any, op string, err error) string {
	words := err.Error()
	switch {
	case errors.Is(err, fault.Permission) && op == "chmod":
		return fmt.Sprintf("changing permissions of '%v': %s", path, words)
	case errors.Is(err, fault.Permission) && op == "chown":
		return fmt.Sprintf("changing ownership of '%v': %s", path, words)
	case errors.Is(err, fault.NameQuota), errors.Is(err, fault.SpaceQuota), errors.Is(err, fault.Permission),
		errors.Is(err, fault.NotDirectory) && op == "mkdir":
		return words // which name the path at fault
	case errors.Is(err, fs.ErrNotExist) && op != "read":
		words = "No such file or directory"
	case isNotEmpty(err):
		words = "Directory is not empty"
	case errors.Is(err, fs.ErrExist):
		words = "File exists"
	case errors.Is(err, fault.IsDirectory), errors.Is(err, syscall.EISDIR):
		words = "Is a directory"
	case errors.Is(err, fault.NotDirectory), errors.Is(err, syscall.ENOTDIR):
		words = "Is not a directory"
	}
	return fmt.Sprintf("`%v': %s", path, words)
}

func isNotEmpty(err error) bool {
	return errors.Is(err, fault.NotEmpty) || errors.Is(err, syscall.ENOTEMPTY)
}
