package main

import "slices"

// withinContainers reads a job's log.
func withinContainers(memoryMB string) string {
	return `test "$(awk -F= -v mb=` + memoryMB + ` '/Peak (Map|Reduce) Physical/ && $2 > 0 && $2 <= mb * 2^20' log | wc -l)" = 2`
}

const (
	defaultContainers = "1024"

	// By default Hadoop uses one core, and notices a job's end only at the next whole second.
	hadoopAtItsBest = `-D mapreduce.local.map.tasks.maximum="$(nproc)" -D mapreduce.client.progressmonitor.pollinterval=20`
)

// wordCount is a row for a local file. The last peer is Hadoop, whose output is the reference, byte for byte: that of gdfs
// must equal it once its parts, if it has several, are merged without sorting them. Only Spark's may be in another order.
func wordCount(name, file, makeFile string, peers ...comparison) row {
	gdfs := contender{
		name: "built in", before: "gdfs dfs -rm -r -f /out", run: "gyarn jar wordcount /" + file + " /out 2>log",
		check: `rm -rf got && gdfs dfs -get /out got && sort -m -t $'\t' -k 1,1 got/part-r-* | cmp - expected && ` + withinContainers(defaultContainers),
	}
	for i := range peers {
		peers[i].ours = gdfs
	}
	return row{name, makeFile + " && " + putOnBoth(file), peers}
}

// hadoop runs only once unless there is a target to judge by it.
func hadoop(file string, least float64) comparison {
	return comparison{least: least, peer: contender{
		name: "Hadoop, local runner", before: "peers dfs -rm -r -f /out", once: least == 0,
		run:   "peers hadoop WordCount " + hadoopAtItsBest + " /" + file + " /out",
		check: "peers dfs -cat '/out/part-r-*' >expected && test -s expected",
	}}
}

func spark(file string, least float64) comparison {
	return comparison{least: least, peer: contender{
		name: "Spark, warm session", label: "seconds", run: "peers spark wordcount /" + file + ` /spark "$ROUNDS" ` + hdfs.uri,
		check: "peers dfs -cat '/spark/part-*' | sort | cmp - <(sort expected)",
	}}
}

func duckDB(file string) comparison {
	return comparison{peer: contender{name: "DuckDB, local file", run: "peers duckdb wordcount " + file + " duck", check: "cmp duck expected"}}
}

// ownProgram is the first job of docs/job-api.md, built as a user would. The speed must be the engine's, so it keeps up.
func ownProgram(r row) row {
	builtIn := r.comparisons[0].ours
	builtIn.often = true
	for i := range r.comparisons {
		r.comparisons[i].ours = builtIn
	}
	own := builtIn
	own.name, own.run = "a user's Go program", "gyarn jar bin/wordcount /corpus /out 2>log"
	r.comparisons = slices.Insert(r.comparisons, 0, comparison{ours: own, peer: builtIn, least: 0.9})
	return r
}

// otherInput is a row for text of another kind, an eighth the size.
func otherInput(name, file, makeFile string) row {
	return wordCount("Word count, "+name+", an eighth the size", file, makeFile+" >"+file, spark(file, 2), duckDB(file), hadoop(file, 0))
}

var wordCountRows = []row{
	ownProgram(wordCount("Word count, English", "corpus", "true",
		spark("corpus", 5), duckDB("corpus"), floor(contender{}, bareRead("corpus")), hadoop("corpus", 0))),
	wordCount("Word count, distinct keys, a quarter the size", "distinct",
		`{ openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>/dev/null || true; } | head -c $((MIB * 180))K | base64 -w 12 >distinct`,
		spark("distinct", 2), duckDB("distinct"), hadoop("distinct", 0)),
	otherInput("Chinese", "chinese", "inputs chinese $((MIB / 8))"),
	otherInput("a web server's log", "weblog", "inputs log $((MIB / 8))"),
	otherInput("long keys", "urls", "inputs urls $((MIB / 8))"),
	otherInput("English in one gzip file", "text.gz", "head -c $((MIB * 128))K corpus | gzip -1"),
	wordCount("Word count, two lines", "tiny", `printf 'This is my first mapreduce test\nThis is wordcount program\n' >tiny`, hadoop("tiny", 8)),
}
