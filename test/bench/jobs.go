package main

// withinContainers reads a job's log. The containers have the default size, 1 GiB.
const withinContainers = `test "$(awk -F= '/Peak (Map|Reduce) Physical/ && $2 > 0 && $2 <= 2^30' log | wc -l)" = 2`

// wordCount is a row for a local file. Hadoop's output is the reference, byte for byte: that of gdfs must equal it
// once its parts, if it has several, are merged without sorting them. Only Spark's may be in another order.
func wordCount(name, file, makeFile string, hadoopOnce bool, others ...contender) row {
	gdfs := contender{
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
		contenders: append(append([]contender{gdfs}, others...), hadoop),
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

var jobRows = []row{
	wordCount("Word count, English", "corpus", "true", true, spark("corpus", 5), duckDB("corpus")),
	wordCount("Word count, distinct keys, a quarter the size", "distinct",
		`{ openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>/dev/null || true; } | head -c $((MIB * 180))K | base64 -w 12 >distinct`,
		true, spark("distinct", 2), duckDB("distinct")),
	wordCount("Word count, two lines", "tiny", `printf 'This is my first mapreduce test\nThis is wordcount program\n' >tiny`, false),
}
