package conf

import (
	"slices"
	"strings"
)

// A host of a larger cluster.
var (
	Joined = declare("gdfs.joined", "", text,
		"The address that `gdfs join` was given. Such a home founds no group of its own, and its daemons keep its lists of masters current.")
	Without = declare("gdfs.start.without", "", list,
		"The workers, `datanode` or `nodemanager`, of which `start` makes none in this home. `--datanodes 0` and `--nodemanagers 0` write it.")
)

// Settings whose names begin so hold for a whole cluster, but for those that name a host's own files and disks.
var (
	commonPrefixes = []string{
		"gdfs.home.id", "gdfs.trusted.", "gdfs.client.", "gdfs.orphans.", "gdfs.scheduler.", "gdfs.mapreduce.",
		"fs.permissions.", "fs.trash.", "dfs.replication", "dfs.blocksize", "dfs.permissions.", "dfs.heartbeat.", "dfs.client.", "dfs.namenode.",
		"yarn.am.", "yarn.nm.", "yarn.app.", "yarn.scheduler.", "yarn.resourcemanager.", "mapreduce.",
	}
	ownPrefixes = []string{
		"dfs.namenode.rpc-address", "dfs.namenode.http-address", "dfs.namenode.resource.", "yarn.resourcemanager.nodes.",
		"yarn.resourcemanager.address", "yarn.resourcemanager.webapp.", "yarn.resourcemanager.ha.", "mapreduce.jobhistory.address",
	}
)

// ForOtherHosts returns the settings that a host takes over when it joins, with the resource managers if those have been started.
// A key that is not declared may hold a secret, and stays here.
func (s Settings) ForOtherHosts() Settings {
	common := Settings{}
	for name, value := range s {
		begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if _, known := declared(name); known && slices.ContainsFunc(commonPrefixes, begins) && !slices.ContainsFunc(ownPrefixes, begins) {
			common[name] = value
		}
	}
	if managers, err := ManagerMembers(s); err == nil && HasScheduler(s) {
		return common.With(KeepAdvice(ListManagers(managers), s))
	}
	return common
}
