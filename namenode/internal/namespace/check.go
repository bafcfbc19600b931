package namespace

import (
	"cmp"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// The limits. Those on paths and replication are Hadoop's.
const (
	maxName        = 255
	maxPath        = 8000
	maxDepth       = 1000
	maxReplication = 512
	maxBlockSize   = 1 << 40
	modeBits       = 0o1777
	sticky         = 0o1000
	chunkSize      = 512
	noQuota        = -1
)

// These keep one truncate or concat from holding up every other call.
const (
	maxSources      = 1000
	maxSourceLevels = 50_000 // of all their paths together
	maxReshaped     = 20_000 // blocks that are dropped or moved
)

// checkPath accepts an absolute, clean path. A name is any bytes but slash and NUL.
func checkPath(path string) error {
	switch depth := strings.Count(path, "/"); {
	case len(path) > maxPath:
		return fault.Invalid.Errorf("the path has %d bytes, and the limit is %d", len(path), maxPath)
	case !strings.HasPrefix(path, "/"):
		return fault.Invalid.Errorf("the path must start with /")
	case depth > maxDepth:
		return fault.Invalid.Errorf("the path is %d levels deep, and the limit is %d", depth, maxDepth)
	case path == "/":
		return nil
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		switch {
		case name == "" || name == "." || name == ".." || strings.Contains(name, "\x00"):
			return fault.Invalid.Errorf("%q is not a name", name)
		case len(name) > maxName:
			return fault.Invalid.Errorf("a name has %d bytes, and the limit is %d", len(name), maxName)
		}
	}
	return nil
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
		return cmp.Or(checkPath(c.SetAttributes.Path), checkAttributes(c.SetAttributes))
	case *fspb.Command_Append:
		return checkPath(c.Append.Path)
	case *fspb.Command_Recover:
		return checkPath(c.Recover.Path)
	case *fspb.Command_Truncate:
		if c.Truncate.Length < 0 {
			return fault.Invalid.Errorf("Cannot truncate to a negative file size: %d.", c.Truncate.Length)
		}
		return checkPath(c.Truncate.Path)
	case *fspb.Command_Concat:
		return checkConcat(c.Concat)
	}
	return nil
}

func checkMode(mode uint32) error {
	if mode&^modeBits != 0 {
		return fault.Invalid.Errorf("mode %o has bits outside %o", mode, modeBits)
	}
	return nil
}

func checkLayout(r *fspb.CreateRequest) error {
	if r.BlockSize <= 0 || r.BlockSize > maxBlockSize || r.BlockSize%chunkSize != 0 {
		return fault.Invalid.Errorf("the block size must be a multiple of %d from that to %d, not %d", chunkSize, maxBlockSize, r.BlockSize)
	}
	return checkReplication(r.Replication)
}

func checkReplication(n uint32) error {
	if n < 1 || n > maxReplication {
		return fault.Invalid.Errorf("replication must be from 1 to %d, not %d", maxReplication, n)
	}
	return nil
}

func checkAttributes(r *fspb.SetAttributesRequest) error {
	switch {
	case len(r.Owner) > maxName || len(r.Group) > maxName:
		return fault.Invalid.Errorf("the name of an owner or a group may have %d bytes", maxName)
	case r.NameQuota != nil && *r.NameQuota == 0:
		return fault.Invalid.Errorf("a name quota must be at least 1, since the directory itself counts")
	case min(r.GetNameQuota(), r.GetSpaceQuota()) < noQuota:
		return fault.Invalid.Errorf("a quota cannot be negative, except %d for none", noQuota)
	case r.Replication != nil:
		return cmp.Or(checkReplication(*r.Replication), checkMode(r.GetMode()))
	}
	return checkMode(r.GetMode())
}

func checkConcat(r *fspb.ConcatRequest) error {
	if len(r.Sources) == 0 || len(r.Sources) > maxSources {
		return fault.Invalid.Errorf("concat takes from 1 to %d sources, not %d", maxSources, len(r.Sources))
	}
	err, levels := checkPath(r.Target), 0
	for _, source := range r.Sources {
		err, levels = cmp.Or(err, checkPath(source)), levels+strings.Count(source, "/")
	}
	if err == nil && levels > maxSourceLevels {
		return fault.Invalid.Errorf("the paths of the sources have %d levels together, and the limit is %d; give fewer at a time", levels, maxSourceLevels)
	}
	return err
}
