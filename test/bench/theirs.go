package main

// theirJobs runs Hadoop's and Spark's own word counts on both file systems. DuckDB's output is the reference.
func theirJobs() row {
	check := func(s system, dir string) string {
		return "rm -rf got && " + s.cli + " get " + dir + " got && sort got/part-* | cmp - <(sort modest.counts)"
	}
	hadoop := func(s system) contender {
		return contender{
			name: "Hadoop's word count", before: s.cli + " rm -r -f /out", often: true,
			run: hadoopWordCount + " -fs " + s.uri + " /modest /out", check: check(s, "/out"),
		}
	}
	spark := func(s system) contender {
		return contender{
			name: "Spark's word count", label: "seconds", column: s.column,
			run: `peers spark wordcount /modest /spark "$ROUNDS_OFTEN" ` + ours.uri + " " + hdfs.uri, check: check(s, "/spark"),
		}
	}
	onLocalFiles := contender{
		name: "on local files", before: "rm -rf got", run: hadoopWordCount + " -fs file:/// modest got",
		check: "sort got/part-* | cmp - <(sort modest.counts)",
	}
	return row{
		"Their jobs, a 32nd the size", `head -c "$((MIB * 32))K" corpus >modest && peers duckdb wordcount modest modest.counts && ` + putOnBoth("modest"),
		[]comparison{noneSlower(hadoop), floor(hadoop(ours), onLocalFiles), noneSlower(spark)},
	}
}
