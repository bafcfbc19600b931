package conf

import "time"

// Scheduling.
var (
	NodeMemory = declare("yarn.nodemanager.resource.memory-mb", "", integer(1, megabytes),
		"Memory that a node manager offers. Unset, a host's node managers share 3/4 of its memory, and each offers at least 4096.")
	NodeCores = declare("yarn.nodemanager.resource.cpu-vcores", "", integer(1, 1<<16),
		"Cores that a node manager offers. Unset, a host's node managers share its cores, and each offers at least 2.")
	NodesPerHost = declare("gdfs.nodemanagers-per-host", "1", integer(1, 1<<16),
		"How many node managers share this host. `start` writes it.")
	LocalityDelay = declare("gdfs.scheduler.locality-delay.ms", "1000", duration(time.Millisecond),
		"How long an ask waits for a busy host that it prefers before it takes any.")
	ExcludedNodes = declare("yarn.resourcemanager.nodes.exclude-path", "", text,
		"A file that names the node managers that `rmadmin -refreshNodes` decommissions, as hosts or host:port.")
	DecommissionPatience = declare("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", "3600", integer(-1, 1<<31-1),
		"How long `rmadmin` lets applications finish on a node manager that it decommissions; -1 for ever.")
	KeptApplications = declare("yarn.resourcemanager.max-completed-applications", "1000", integer(1, 1<<20),
		"How many ended applications the resource manager remembers.")
)

// Sharing. The queues themselves are read by package capacity.
var (
	LargestMemory = declare("yarn.scheduler.maximum-allocation-mb", "", integer(1, megabytes),
		"The most memory of one container. Unset, that of the largest node.")
	LargestCores = declare("yarn.scheduler.maximum-allocation-vcores", "", integer(1, 1<<16),
		"The most cores of one container. Unset, those of the largest node.")
	Preemption = declare("yarn.resourcemanager.scheduler.monitor.enable", "true", boolean,
		"Whether containers are ever preempted: see [Queues](queues.md).")
	PreemptionWithin = declare("yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", "true", boolean,
		"Whether an application that holds little may preempt containers of one in its queue that holds much.")
	PreemptionGrace = declare("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "5000", duration(time.Millisecond),
		"How long after its master has been told a container is preempted.")
)
