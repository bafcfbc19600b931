package conf

import (
	"errors"
	"path/filepath"
	"strings"
	"time"
)

// A datanode's disks.
var (
	DataDirs = declare("dfs.datanode.data.dir", "", directories,
		"Directories for replicas, one on each disk. A datanode uses its own subdirectory of each. Unset, its directory in `$GDFS_HOME`.")
	FailedVolumes = declare("dfs.datanode.failed.volumes.tolerated", "0", integer(0, 1<<10),
		"How many volumes may be missing or unreadable when a datanode starts. One that fails later never stops it.")
	ScanPeriod = declare("dfs.datanode.scan.period.hours", "504", scanPeriod,
		"Hours between the starts of two scans of a volume for damage. Also takes a unit, as in `10s`. With -1 nothing is scanned.")
	ScanRate = declare("dfs.block.scanner.volume.bytes.per.second", "1m", size(0, 1),
		"How fast each volume is scanned. With 0 nothing is.")
	FetchBandwidth = declare("dfs.datanode.data.transfer.bandwidthPerSec", "0", size(0, 1),
		"Bytes a second that one datanode may copy from others for repair, decommissioning and balancing. With 0 there is no limit.")
	Rack = declare("gdfs.rack", "/default-rack", ParseRack,
		"The rack of this host's datanodes and node managers.")
	TopologyScript = declare("net.topology.script.file.name", "", text,
		"A program that is given a datanode's or node manager's host when that starts, and prints its rack. It wins over `gdfs.rack`.")
)

// directories passes over what Hadoop allows before a local path: a kind of storage such as [SSD], and a scheme.
func directories(s string) (dirs []string, err error) {
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if _, rest, tagged := strings.Cut(item, "]"); tagged && item[0] == '[' {
			item = strings.TrimSpace(rest)
		}
		dir := strings.TrimPrefix(strings.TrimPrefix(item, "file://"), "file:")
		if !filepath.IsAbs(dir) || strings.Contains(dir, "${") {
			return nil, errors.New("absolute paths without variables, parted by commas, such as /disk1/gdfs,/disk2/gdfs")
		}
		dirs = append(dirs, filepath.Clean(dir))
	}
	return dirs, nil
}

// scanPeriod follows Hadoop, where 0 stands for the default and a negative number for never.
func scanPeriod(s string) (time.Duration, error) {
	switch hours, err := integer(-1<<31, 1<<20)(s); {
	case err == nil && hours == 0:
		return 504 * time.Hour, nil
	case err == nil:
		return time.Duration(max(hours, 0)) * time.Hour, nil
	}
	if period, err := time.ParseDuration(s); err == nil && period > 0 {
		return period, nil
	}
	return 0, errors.New("a number of hours, a time such as 30m, or -1")
}

// ParseRack returns a rack's name with its leading slash. Its error completes the sentence "give ...".
func ParseRack(s string) (string, error) {
	if name := strings.Trim(s, "/"); name != "" && len(strings.Fields(name)) == 1 {
		return "/" + name, nil
	}
	return "", errors.New("one name without spaces, such as /rack-1")
}
