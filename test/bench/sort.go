package main

import "fmt"

// Lines with equal keys may come in any order, so where there are such, the order of the keys and the set of lines are checked apart.
const (
	sameBytes = `cat got/part-* | cmp - expected`
	sameOrder = `cat got/part-* | sort -c -s -t $'\t' -k 1,1 && sort got/part-* | cmp - expected`
)

// sortRow is a row for a local file of key-tab-value lines. The reference is what coreutils' sort makes of it.
func sortRow(name, file, makeFile, memoryMB, check string, peers ...comparison) row {
	gdfs := contender{
		name: "sort", before: "gdfs dfs -rm -r -f /out",
		run:   fmt.Sprintf(`gyarn jar sort -D mapreduce.map.memory.mb=%s -D mapreduce.reduce.memory.mb=%[1]s /%s /out 2>log`, memoryMB, file),
		check: "rm -rf got && gdfs dfs -get /out got && " + check + " && " + withinContainers(memoryMB),
	}
	for i := range peers {
		peers[i].ours = gdfs
	}
	return row{name, makeFile + " && sort " + file + " >expected && " + putOnBoth(file), peers}
}

func fromHDFS(dir, check string) string {
	return "rm -rf got && " + hdfs.cli + " get " + dir + " got && " + check
}

func sparkSort(file, check string, least float64) comparison {
	return comparison{least: least, peer: contender{
		name: "Spark, warm session", label: "seconds", run: "peers spark sort /" + file + ` /spark "$ROUNDS" ` + hdfs.uri, check: fromHDFS("/spark", check),
	}}
}

// smallContainers is a tenth of the input, but no less than leaves a task room beside its program.
const smallContainers = `"$((MIB / 10 > 96 ? MIB / 10 : 96))"`

var sortRows = []row{
	sortRow("Sort", "records", `peers records "$MIB" records`, defaultContainers, sameBytes,
		sparkSort("records", sameBytes, 2.5),
		comparison{peer: contender{name: "DuckDB, local file", run: "peers duckdb sort records duck", check: "cmp duck expected"}},
		comparison{peer: contender{
			name: "Hadoop, local runner", before: "peers dfs -rm -r -f /out", once: true,
			run: "peers hadoop SortLines " + hadoopAtItsBest + " /records /out", check: fromHDFS("/out", sameBytes),
		}},
		floor(contender{}, syncedCopies(3, "records")),
	),
	sortRow("Sort, one key holding half the records", "skewed", `peers records "$MIB" skewed && sed -i '1~2s/^[^\t]*/MMMMMMMMMM/' skewed`,
		defaultContainers, sameOrder, sparkSort("skewed", sameOrder, 2)),
	sortRow("Sort, ten times a container's memory", "large", `peers records "$MIB" large`, smallContainers, sameBytes, sparkSort("large", sameBytes, 2)),
}
