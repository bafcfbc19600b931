package main

// clusterRows measure clusters of their own. They start HDFS afresh, so they come last.
func clusterRows() []row {
	// A copy of the program shares no pages with the daemons that run already.
	const startFresh = "GDFS_HOME=homes/fresh alone/gdfs start --free-ports --datanodes 3"
	const copyProgram = "mkdir -p alone && cp bin/gdfs alone"
	gdfs := contender{
		name: "gdfs start", before: "rm -rf homes/fresh", run: startFresh,
		check: "export GDFS_HOME=homes/fresh; echo x | gdfs dfs -put - /x && gdfs stop",
	}
	apache := contender{name: "format and start", before: "peers hdfs-stop", run: "peers hdfs-start 3", check: "echo x | peers dfs -put - /x"}
	idle := func(c contender, pids string) contender {
		return contender{
			name: "4 daemons", label: "MB", unit: "MB", once: true, before: c.before + " && " + c.run + " && sleep 5", check: c.check,
			run: "for pid in $(" + pids + `); do cat "/proc/$pid/smaps_rollup"; done |
				awk '/^Pss:/ { sum += $2; n++ } END { print "MB", sum * 1024 / 1e6; exit n != 4 }'`,
		}
	}
	loseLeader := func(how, signal string) comparison {
		return comparison{most: 2.5, ours: contender{
			name: how, label: "seconds", before: "GDFS_HOME=homes/three gdfs start --free-ports --namenodes 3 --datanodes 3",
			run: `export GDFS_HOME=homes/three; gjps -l | awk '$4 == "leader" { print $1 }' >leader
				goclient longest-pause kill -` + signal + ` "$(<leader)"`,
			check: `kill -CONT "$(<leader)" || true; GDFS_HOME=homes/three gdfs stop`,
		}}
	}
	loseManager := func(how, signal string) comparison {
		return comparison{most: 5, ours: contender{
			name: how, before: `export GDFS_HOME=homes/managers; gdfs start --free-ports && gyarn start --free-ports --resourcemanagers 3
				gjps -l | awk '$2 == "ResourceManager" && $4 == "leader" { print $1 }' >leader`,
			run:   `kill -` + signal + ` "$(<leader)" && GDFS_HOME=homes/managers gyarn run -- true`,
			check: `kill -CONT "$(<leader)" || true; export GDFS_HOME=homes/managers; gyarn stop && gdfs stop`,
		}}
	}
	placement := func(name string) comparison {
		return comparison{least: 80_000, ours: contender{
			name: name, label: "rate", unit: "a second", once: true,
			run: `go test -C "$MODULE" ./resourcemanager/internal/scheduler -run '^$' -benchtime 200000x -bench "Placement/` + name + `" |
				grep -Po '[0-9.]+(?= containers/s)' | sed 's/^/rate /'`,
		}}
	}
	return []row{
		{"First start, 3 datanodes", copyProgram, []comparison{onHDFS(gdfs, apache, 10)}},
		{"Idle memory, summed PSS", copyProgram, []comparison{
			onHDFS(idle(gdfs, `GDFS_HOME=homes/fresh gjps | awk '/Node/ { print $1 }'`), idle(apache, "peers hdfs-pids"), 8),
		}},
		{"Longest write pause, leader of three", "", []comparison{loseLeader("killed", "KILL"), loseLeader("paused", "STOP")}},
		{"A command's run after the loss of the leading resource manager", "", []comparison{loseManager("killed", "KILL"), loseManager("paused", "STOP")}},
		repairRow(),
		{"Containers placed, 10,000 simulated nodes", "", []comparison{placement("tasks of 1s"), placement("tasks of 20s"), placement("one event at a time")}},
	}
}

// repairRow wipes a datanode of three, and waits until the empty one in its place has every block again.
func repairRow() row {
	const home = "export GDFS_HOME=homes/repair; "
	lost := contender{
		name: "start to a sound fsck",
		before: home + `read -r pid _ address _ < <(gjps -l | grep 'datanode-2$'); kill -9 "$pid"
			until gdfs dfsadmin -report -dead | grep -q "$address"; do sleep 0.01; ((SECONDS < 120)); done
			while gjps | grep -q "^$pid "; do sleep 0.01; done; rm -r homes/repair/datanode-2; gdfs dfsadmin -forget "$address"`,
		run:   home + `gdfs start --free-ports; until gdfs fsck / | grep -q 'Average block replication:\s*3.0$'; do sleep 0.02; ((SECONDS < 120)); done`,
		check: home + `test "$(du -sm homes/repair/datanode-2 | cut -f 1)" -ge "$MIB" && gdfs dfs -cat /corpus | cmp - corpus`,
	}
	return row{
		"Repair of one large file after a lost datanode", home + "gdfs start --free-ports --datanodes 3 && gdfs dfs -put corpus /",
		[]comparison{floor(lost, syncedCopies(1, "corpus"))},
	}
}
