package webhdfs

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
)

func mkdirs(r *request) error {
	mode := r.permission(0o755)
	if r.invalid != nil {
		return r.invalid
	}
	return r.answerBoolean(r.fsys.MkdirAll(r.path, mode))
}

func rename(r *request) error {
	r.require("destination")
	target := r.checkPath("destination", r.text("destination"))
	options := r.options("renameoptions", "NONE", "OVERWRITE", "TO_TRASH")
	switch {
	case r.invalid != nil:
		return r.invalid
	case slices.Contains(options, "OVERWRITE"):
		return r.fsys.Rename(r.path, target)
	case len(options) > 0:
		return r.fsys.RenameNew(r.path, target)
	}
	return r.move(target)
}

// move is Hadoop's older rename, which moves into a directory that exists, and answers false for most failures.
func (r *request) move(target string) error {
	err := r.fsys.RenameNew(r.path, target)
	if errors.Is(err, fault.Exist) {
		existing, statErr := r.fsys.Info(target)
		if statErr != nil {
			return statErr
		}
		if existing.IsDir() {
			target = path.Join(target, path.Base(r.path))
			err = r.fsys.RenameNew(r.path, target)
		}
	}
	switch {
	case errors.Is(err, fault.Exist) && target == r.path:
		err = nil
	case errors.Is(err, fault.Invalid) && (r.path == "/" || strings.HasPrefix(target, r.path+"/")):
		return r.answer("boolean", false)
	}
	return r.answerBoolean(err, fault.NotExist, fault.Exist, fault.NotDirectory)
}

func remove(r *request) error {
	recursive := r.boolean("recursive", false)
	if r.invalid != nil {
		return r.invalid
	}
	// RemoveAll alone would not tell whether there was anything to remove.
	err := r.fsys.Remove(r.path)
	if recursive && errors.Is(err, fault.NotEmpty) {
		err = r.fsys.RemoveAll(r.path)
	}
	return r.answerBoolean(err, fault.NotExist, fault.NotDirectory)
}
