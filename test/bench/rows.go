package main

const (
	setUp = `mkdir bin && CGO_ENABLED=0 go build -C "$MODULE" -o "$PWD/bin" ./cmd/... ./test/bench/goclient
		peers corpus "$MIB" corpus && peers hdfs-start 3
		gdfs start --free-ports --datanodes 3 && gyarn start --free-ports --nodemanagers 3`
	tearDown = `if [ -x bin/gdfs ]; then gyarn stop; gdfs stop; GDFS_HOME=fresh gdfs stop; fi; peers hdfs-stop`

	// hdfsCLI is Debian's client in Go, the fastest that HDFS has for one file.
	hdfsCLI = "HADOOP_NAMENODE=127.0.0.1:19000 /usr/bin/hdfs"

	// withinContainers reads a job's log. The containers have the default size, 1 GiB.
	withinContainers = `test "$(awk -F= '/Peak (Map|Reduce) Physical/ && $2 > 0 && $2 <= 2^30' log | wc -l)" = 2`
)

// wordCount is a row for a local file. Hadoop's output is the reference, byte for byte: that of gdfs must equal it
// once its parts, if it has several, are merged without sorting them. Only Spark's may be in another order.
func wordCount(name, file, makeFile string, hadoopOnce bool, others ...contender) row {
	ours := contender{
		name: "gdfs", before: "gdfs dfs -rm -r -f /out", run: "gyarn jar wordcount /" + file + " /out 2>log",
		check: `rm -rf got && gdfs dfs -get /out got && sort -m -t $'\t' -k 1,1 got/part-r-* | cmp - expected && ` + withinContainers,
	}
	hadoop := contender{
		name: "Hadoop, local runner", before: "peers dfs -rm -r -f /out", once: hadoopOnce, least: 8,
		run:   `peers hadoop WordCount -D mapreduce.local.map.tasks.maximum="$(nproc)" /` + file + " /out",
		check: "peers dfs -cat '/out/part-r-*' >expected && test -s expected",
	}
	return row{
		name: name, setup: makeFile + " && gdfs dfs -put -f " + file + " / && peers dfs -put -f " + file + " /",
		contenders: append(append([]contender{ours}, others...), hadoop),
	}
}

func spark(file string, least float64) contender {
	return contender{
		name: "Spark, warm session", least: least, selfTimed: true, run: "peers spark /" + file + ` /spark "$ROUNDS"`,
		check: "peers dfs -cat '/spark/part-*' | sort | cmp - <(sort expected)",
	}
}

func duckDB(file string) contender {
	return contender{name: "DuckDB, local file", run: "peers duckdb " + file + " duck", check: "cmp duck expected"}
}

var rows = []row{
	wordCount("Word count, English", "corpus", "true", true, spark("corpus", 5), duckDB("corpus")),
	wordCount("Word count, distinct keys, a quarter the size", "distinct",
		`{ openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>/dev/null || true; } | head -c $((MIB * 180))K | base64 -w 12 >distinct`,
		true, spark("distinct", 2), duckDB("distinct")),
	wordCount("Word count, two lines", "tiny", `printf 'This is my first mapreduce test\nThis is wordcount program\n' >tiny`, false),
	{name: "Put, one large file", contenders: []contender{
		{name: "gdfs, 3 synced copies", before: "gdfs dfs -rm -f /put", run: "gdfs dfs -put corpus /put", check: "gdfs dfs -cat /put | cmp - corpus"},
		{name: "HDFS, 3 unsynced copies", least: 2, before: "peers dfs -rm -f /put", run: "peers dfs -put corpus /put", check: hdfsCLI + " cat /put | cmp - corpus"},
		{
			name: "dd, 3 synced local copies", before: "rm -f copy?", check: "cmp copy1 corpus && cmp copy2 corpus && cmp copy3 corpus && rm copy?",
			run: "for i in 1 2 3; do dd if=corpus of=copy$i bs=1M conv=fsync & done; wait",
		},
	}},
	{name: "Cat, one large file", setup: "gdfs dfs -put -f corpus / && peers dfs -put -f corpus /", contenders: []contender{
		{name: "gdfs", run: "gdfs dfs -cat /corpus >/dev/null", check: "gdfs dfs -cat /corpus | cmp - corpus"},
		{name: "HDFS, hdfs-cli", least: 2, run: hdfsCLI + " cat /corpus >/dev/null", check: hdfsCLI + " cat /corpus | cmp - corpus"},
	}},
	{name: "Put, 2,000 files of 4 KiB", setup: "mkdir small && head -c 8000K corpus | split -b 4K -a 4 - small/", contenders: []contender{
		{
			name: "gdfs", before: "gdfs dfs -rm -r -f /small", run: "gdfs dfs -put small /",
			check: "rm -rf back && gdfs dfs -get /small back && diff -r small back",
		},
		{
			name: "HDFS, -d -t 16", least: 5, before: "peers dfs -rm -r -f /small", run: "peers dfs -put -d -t 16 small /",
			check: "rm -rf back && " + hdfsCLI + " get /small back && diff -r small back",
		},
	}},
	{name: "List a directory", setup: "gdfs dfs -mkdir -p /list/a /list/b && peers dfs -mkdir -p /list/a /list/b", contenders: []contender{
		{name: "gdfs", run: "gdfs dfs -ls /list >listing", check: "grep -q ' /list/b$' listing"},
		{name: "HDFS", least: 40, run: "peers dfs -ls /list >listing", check: "grep -q ' /list/b$' listing"},
	}},
	{name: "First start, 3 datanodes", contenders: []contender{
		{
			name: "gdfs", before: "rm -rf fresh", run: "GDFS_HOME=fresh gdfs start --free-ports --datanodes 3",
			check: "export GDFS_HOME=fresh; trap 'gdfs stop' EXIT; echo x | gdfs dfs -put - /x",
		},
		{name: "HDFS", least: 10, before: "peers hdfs-stop", run: "peers hdfs-start 3", check: "echo x | peers dfs -put - /x"},
	}},
}
