package namespace

import (
	"cmp"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// The limits, as in Hadoop.
const (
	maxName        = 255
	maxPath        = 8000
	maxDepth       = 1000
	maxReplication = 512
	modeBits       = 0o1777
	sticky         = 0o1000
	chunkSize      = 512
)

// split returns the names of an absolute, clean path. A name is any bytes but slash and NUL.
func split(path string) ([]string, error) {
	if path == "/" {
		return nil, nil
	}
	if len(path) > maxPath {
		return nil, fault.Invalid.Errorf("the path has %d bytes, and the limit is %d", len(path), maxPath)
	}
	rest, absolute := strings.CutPrefix(path, "/")
	if !absolute {
		return nil, fault.Invalid.Errorf("the path must start with /")
	}
	names := strings.Split(rest, "/")
	if len(names) > maxDepth {
		return nil, fault.Invalid.Errorf("the path is %d levels deep, and the limit is %d", len(names), maxDepth)
	}
	for _, name := range names {
		switch {
		case name == "" || name == "." || name == ".." || strings.Contains(name, "\x00"):
			return nil, fault.Invalid.Errorf("%q is not a name", name)
		case len(name) > maxName:
			return nil, fault.Invalid.Errorf("a name has %d bytes, and the limit is %d", len(name), maxName)
		}
	}
	return names, nil
}

// Check refuses a malformed command before it enters the log.
func Check(command *fspb.Command) error {
	switch c := command.Change.(type) {
	case *fspb.Command_Mkdir:
		return cmp.Or(checkPath(c.Mkdir.Path), checkMode(c.Mkdir.Mode))
	case *fspb.Command_Create:
		return cmp.Or(checkPath(c.Create.Path), checkMode(c.Create.Mode), checkLayout(c.Create))
	case *fspb.Command_Rename:
		return cmp.Or(checkPath(c.Rename.Source), checkPath(c.Rename.Target))
	case *fspb.Command_Delete:
		return checkPath(c.Delete.Path)
	case *fspb.Command_SetAttributes:
		return cmp.Or(checkPath(c.SetAttributes.Path), checkMode(c.SetAttributes.GetMode()))
	}
	return nil
}

func checkPath(path string) error {
	_, err := split(path)
	return err
}

func checkMode(mode uint32) error {
	if mode&^modeBits != 0 {
		return fault.Invalid.Errorf("mode %o has bits outside %o", mode, modeBits)
	}
	return nil
}

func checkLayout(r *fspb.CreateRequest) error {
	if r.Replication < 1 || r.Replication > maxReplication {
		return fault.Invalid.Errorf("replication must be from 1 to %d, not %d", maxReplication, r.Replication)
	}
	if r.BlockSize <= 0 || r.BlockSize%chunkSize != 0 {
		return fault.Invalid.Errorf("the block size must be a positive multiple of %d, not %d", chunkSize, r.BlockSize)
	}
	return nil
}
