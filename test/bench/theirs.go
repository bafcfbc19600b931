package main

// theirJob is a row that runs Hadoop's and Spark's own job on both file systems, and on local files for a floor.
// makeFiles writes the local files "input" and "expected". The command gather must make the second of the output's parts.
func theirJob(name, makeFiles, hadoopClass, sparkJob, gather string) row {
	checkLocal := func(dir string) string { return gather + " " + dir + "/part-* | cmp - expected" }
	check := func(s system, dir string) string {
		return "rm -rf got && " + s.cli + " get " + dir + " got && " + checkLocal("got")
	}
	const splitsAsOfLocalFiles = " -D mapreduce.input.fileinputformat.split.maxsize=33554432"
	runHadoop := "peers hadoop " + hadoopClass + " " + hadoopAtItsBest + splitsAsOfLocalFiles + " -fs "
	hadoop := func(s system) contender {
		return contender{name: "Hadoop", before: s.cli + " rm -r -f /out", run: runHadoop + s.uri + " /input /out", check: check(s, "/out"), often: true}
	}
	localHadoop := contender{name: "on local files", before: "rm -rf got", run: runHadoop + "file:/// input got", check: checkLocal("got"), often: true}

	// Spark's rounds are short and vary by more than the systems differ, so there are three times as many.
	runSpark := "peers spark " + sparkJob + ` /input /spark "$((1 + 3 * ($ROUNDS_OFTEN - 1)))" ` + ours.uri + " " + hdfs.uri + ` "file://$PWD"`
	spark := func(s system) contender {
		return contender{name: "Spark", label: "seconds", column: s.column, run: runSpark, check: check(s, "/spark")}
	}
	localSpark := contender{name: "on local files", label: "seconds", column: 2, run: runSpark, check: checkLocal("spark")}

	return row{name, makeFiles + " && " + putOnBoth("input"), []comparison{
		noneSlower(hadoop), floor(hadoop(ours), localHadoop), noneSlower(spark), floor(spark(ours), localSpark),
	}}
}

func otherProgramsRows() []row {
	return []row{
		streamingRow,
		theirJob("Their word count, a 32nd the size",
			`head -c "$((MIB * 32))K" corpus >input && peers duckdb wordcount input counts && sort counts >expected`, "WordCount", "wordcount", "sort"),
		theirJob("Their sort, an eighth the size", `peers records "$((MIB / 8))" input && sort input >expected`, "SortLines", "sort", "cat"),
	}
}
