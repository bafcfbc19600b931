package main

// callRows time many small calls by 32 callers. Each client makes all kinds in one run, and checks their results itself.
func callRows() (rows []row) {
	kinds := []struct {
		name, work string
		least      float64 // for the Go client
		web        bool    // WebHDFS has it as a call of its own
	}{
		{"mkdir", "16,000 mkdir", 2, true},
		{"create", "16,000 create", 2, false},
		{"stat", "16,000 stat", 2, true},
		{"rename", "16,000 rename", 2, true},
		{"delete", "16,000 delete", 2, true},
		{"write", "992 writes of 4 KiB", 2, true},
		{"read", "992 reads of 4 KiB", 1, true},
	}
	const (
		calls   = "goclient calls 32 16000"
		three   = "export GDFS_HOME=homes/three; gdfs start --free-ports --namenodes 3 --datanodes 3; "
		secured = "export GDFS_HOME=homes/secured; gdfs credentials init; gdfs start --free-ports --datanodes 3; "

		// Left running, such a cluster would be freeing the load's files while the next contender is timed.
		callsThenStop = calls + " $ROUNDS; gdfs stop"
	)
	// A caller waits for each answer, so no sync can serve more than 32 changes.
	logSyncs := contender{
		name: "500 syncs of a log", before: "dd if=/dev/zero of=log bs=4K count=500 conv=fsync",
		run: "dd if=/dev/zero of=log bs=4K count=500 conv=notrunc oflag=dsync",
	}
	for _, kind := range kinds {
		client := func(name, run string) func(system) contender {
			return func(s system) contender {
				return contender{name: name, run: run, label: kind.name + " seconds", column: s.column}
			}
		}
		native := client("Go client", calls+" $ROUNDS_OFTEN")(ours)
		java := client("Java client", "peers hadoop MetaBench "+ours.uri+","+hdfs.uri+" 32 16000 $ROUNDS_OFTEN")
		r := row{"Calls, " + kind.work, "", []comparison{onHDFS(native, java(hdfs), kind.least)}}
		if kind.name == "mkdir" {
			r.comparisons = append(r.comparisons, floor(native, logSyncs))
		}
		r.comparisons = append(r.comparisons,
			onHDFS(client("Go client, 3 namenodes", three+callsThenStop)(ours), java(hdfs), 0),
			onHDFS(client("Go client, secured", secured+callsThenStop)(ours), java(hdfs), 0),
			noneSlower(java))
		if kind.web {
			r.comparisons = append(r.comparisons, noneSlower(client("WebHDFS, a quarter as many", "goclient webhdfs "+ours.web+","+hdfs.web+" 32 4000 $ROUNDS")))
		}
		rows = append(rows, r)
	}
	return rows
}
