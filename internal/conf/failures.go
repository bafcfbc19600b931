package conf

import (
	"math"
	"time"
)

// Failures of containers and tasks.
var (
	MapAttempts = declare("mapreduce.map.maxattempts", "4", integer(1, 100),
		"How often a map may fail before the job does.")
	ReduceAttempts = declare("mapreduce.reduce.maxattempts", "4", integer(1, 100),
		"How often a reducer may fail before the job does.")
	MasterAttempts = declare("mapreduce.am.max-attempts", "2", integer(1, 99),
		"How often the master may fail before the job does.")
	TaskTimeout = declare("mapreduce.task.timeout", "600000", integer(0, math.MaxInt32),
		"Milliseconds without a record read or written after which an attempt fails; 0 for never.")
	MasterExpiry = declare("yarn.am.liveness-monitor.expiry-interval-ms", "30000", duration(time.Millisecond),
		"How long an application's master may be silent before another takes its place.")
	GrantExpiry = declare("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "600000", duration(time.Millisecond),
		"How long a master has to start a container that it was granted, before the room is taken back.")
	NodeExpiry = declare("yarn.nm.liveness-monitor.expiry-interval-ms", "30000", duration(time.Millisecond),
		"How long a node manager may be away before its containers count as lost, and end.")
	NodeFailures = declare("mapreduce.job.maxtaskfailures.per.tracker", "3", integer(1, 1<<20),
		"How many attempts must fail in a row on one node for their job to keep off it for a minute.")
	ShuffleTimeout = declare("mapreduce.reduce.shuffle.read.timeout", "10000", duration(time.Millisecond),
		"How long a node may send a reducer nothing before its map output counts as lost.")
	ShuffleDowntime = declare("mapreduce.reduce.shuffle.fetch.retry.timeout-ms", "3000", duration(time.Millisecond),
		"How long a node may refuse a reducer's connections, as in a restart, before its map output counts as lost.")
)

// Speculation.
var (
	MapSpeculation = declare("mapreduce.map.speculative", "true", boolean,
		"Whether a map that lags far behind its peers gets a backup attempt.")
	ReduceSpeculation = declare("mapreduce.reduce.speculative", "true", boolean,
		"Whether a reducer that lags far behind its peers gets a backup attempt.")
	SlowTaskThreshold = declare("mapreduce.job.speculative.slowtaskthreshold", "1.0", number(100),
		"By how many standard deviations a backup is assumed to take longer than the mean of its peers.")
	LeastBackups = declare("mapreduce.job.speculative.minimum-allowed-tasks", "10", integer(0, 1<<20),
		"How many backups may run at once, unless one of the next two settings allows more.")
	BackupsOfTotal = declare("mapreduce.job.speculative.speculative-cap-total-tasks", "0.01", number(1),
		"The share of all maps, or of all reducers, that may have a backup at once.")
	BackupsOfRunning = declare("mapreduce.job.speculative.speculative-cap-running-tasks", "0.1", number(1),
		"The share of the running maps, or reducers, that may have a backup at once.")
	PauseAfterBackup = declare("mapreduce.job.speculative.retry-after-speculate", "15000", duration(time.Millisecond),
		"How long after starting a backup the master looks for the next task that lags.")
	PauseAfterNoBackup = declare("mapreduce.job.speculative.retry-after-no-speculate", "1000", duration(time.Millisecond),
		"How long after finding no task that lags the master looks again.")
)

// Uber mode.
var (
	Uber = declare("mapreduce.job.ubertask.enable", "false", boolean,
		"Whether a job within the next three limits runs its tasks one by one inside its master.")
	UberMaps = declare("mapreduce.job.ubertask.maxmaps", "9", integer(0, 1<<20),
		"The most maps of a job in uber mode.")
	UberReduces = declare("mapreduce.job.ubertask.maxreduces", "1", integer(0, 1),
		"The most reducers of a job in uber mode.")
	UberBytes = declare("mapreduce.job.ubertask.maxbytes", "", size(0, 1),
		"The most input of a job in uber mode. Unset, `dfs.blocksize`.")
)
