package conf

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"time"
)

// Java jobs.
var (
	StagingDir = declare("yarn.app.mapreduce.am.staging-dir", "/tmp/hadoop-yarn/staging", absolutePath,
		"Where in the file system Java jobs keep their files, their libraries and their history.")
	HistoryAddress = declare("mapreduce.jobhistory.address", "", address,
		"Where Hadoop's clients ask about a job that has ended: the service port of any resource manager. `start` writes it.")
	historyDir = declare("mapreduce.jobhistory.intermediate-done-dir", "", absolutePath,
		"Where the masters of Java jobs leave their history. Unset, `history/done_intermediate` in the staging directory.")
	HistoryRetention = declare("mapreduce.jobhistory.max-age-ms", "604800000", longDuration,
		"How long the history of a Java job is kept, and the staging directory of one that was killed.")
)

// adviseJobClients leads Hadoop's own job commands to the cluster, and has Hadoop 3 write history in the form that is read here.
func (s Settings) adviseJobClients(manager string) {
	s[Framework.Name], s[HistoryAddress.Name], s["mapreduce.jobhistory.jhist.format"] = "yarn", manager, "json"
}

// HistoryDir returns the directory in which each user has one for the history of Java jobs.
func HistoryDir(s Settings) string {
	return cmp.Or(historyDir.Get(s), path.Join(StagingDir.Get(s), "history", "done_intermediate"))
}

// absolutePath also takes an hdfs: URI, as Hadoop does, and returns its path.
func absolutePath(s string) (string, error) {
	if u, err := url.Parse(s); err == nil && u.Scheme == "hdfs" {
		s = u.Path
	}
	if !path.IsAbs(s) {
		return "", errors.New("an absolute path in the file system")
	}
	return path.Clean(s), nil
}

// longDuration is duration for milliseconds that may not fit in 32 bits.
func longDuration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s + "ms"); err == nil && d >= time.Millisecond {
		return d, nil
	}
	return duration(time.Millisecond)(s)
}

// InJavaForm returns the settings under today's names and with plain numbers, since Hadoop takes units for few keys.
func InJavaForm(s Settings) Settings {
	java := Settings{}.With(s)
	for name, value := range java {
		if formerNames[name] != "" { // With has given its value to today's name
			delete(java, name)
		} else if key, known := declared(name); known {
			java[name] = key.plain(value)
		}
	}
	if n := JobPriority.Get(java); 0 < n && n < len(priorities) {
		java[JobPriority.Name] = priorities[n]
	}
	return java
}
