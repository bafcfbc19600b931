package conf

import (
	"errors"
	"strconv"
	"time"
)

// Containers' files and logs, and the disks of a node manager.
var (
	NodeCacheSize = declare("yarn.nodemanager.localizer.cache.target-size-mb", "4096", integer(0, megabytes),
		"The size to which a node manager trims its cache of programs, libraries and archives.")
	LogRetention = declare("yarn.nodemanager.log.retain-seconds", "604800", duration(time.Second),
		"How long container logs are kept after their application ends.")
	LogsSize = declare("gdfs.nodemanager.log.total-size", "4g", size(0, 1),
		"How much room the container logs of a host may take before the oldest are removed.")
	ContainerLogsSize = declare("yarn.nodemanager.container-log-monitor.dir-size-limit-bytes", "1g", size(1, 1),
		"How much one container may log before it is stopped.")
	DiskCheck = declare("yarn.nodemanager.disk-health-checker.enable", "true", boolean,
		"Whether a node manager stops taking containers while one of its directories is full or cannot be written.")
	DiskCheckInterval = declare("yarn.nodemanager.disk-health-checker.interval-ms", "5000", duration(time.Millisecond),
		"How often it checks them while they are sound.")
	DiskLeastFree = declare("yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", "", integer(0, megabytes),
		"The free space that it needs on each disk. Unset, 512, or a twentieth of a disk smaller than 10 GiB.")
	DiskMostUsed = declare("yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100", percentage,
		"How full each disk may be, whatever its size.")
)

func percentage(s string) (float64, error) {
	if n, err := strconv.ParseFloat(s, 64); err == nil && n >= 0 && n <= 100 {
		return n, nil
	}
	return 0, errors.New("a number from 0 to 100")
}
