package conf

import (
	"errors"
	"fmt"
	"math"
)

// Limits of containers.
var (
	MemoryCheck = declare("yarn.nodemanager.pmem-check-enabled", "true", boolean,
		"Whether a node manager ends a container whose processes hold more memory than its size.")
	UseCgroups = declare("gdfs.nodemanager.cgroups", "true", boolean,
		"Whether a node manager puts containers in cgroups, where the host grants them.")
	MemoryEnforced = declare("yarn.nodemanager.resource.memory.enforced", "false", boolean,
		"Whether a container's cgroup caps its memory at its size, page cache included. Jobs that spill get slower.")
	StrictCPU = declare("yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", "false", boolean,
		"Whether a container's cgroup caps it at its vcores' share of the processors, even while they are idle.")
)

// Confinement of containers, in a secured cluster.
var (
	ContainerUIDs = declare("gdfs.nodemanager.uids", "1900000000-1999999999", uids,
		"The uids that a root node manager gives to users who have no ordinary account on its host.")
	ReadablePaths = declare("gdfs.nodemanager.readable-paths", "", directories,
		"More files and directories that containers may read and run under Landlock.")
	WritablePaths = declare("gdfs.nodemanager.writable-paths", "", directories,
		"Files and directories that containers may write under Landlock. All users share what is there.")
)

// Range includes both its ends.
type Range struct{ First, Last int }

func uids(s string) (r Range, _ error) {
	_, _ = fmt.Sscanf(s, "%d-%d", &r.First, &r.Last)
	if s != fmt.Sprintf("%d-%d", r.First, r.Last) || r.First < 1000 || r.Last < r.First || r.Last > math.MaxInt32 {
		return r, errors.New("a range between 1000 and 2147483647, such as 50000-59999")
	}
	return r, nil
}
