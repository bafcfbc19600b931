package main

import "fmt"

// treeRows look at and remove directories that are wide, deep or very many.
func treeRows(files int) []row {
	const wide, deep = "100000", "500"
	fill := func(s system) string { return "peers hadoop Touch " + s.uri + " /wide " + wide }
	prints := func(client, run, pattern, times string) contender {
		return contender{name: client, run: run + " >listing", check: `test "$(grep -o '` + pattern + `' listing | wc -l)" = ` + times}
	}
	shells := func(command, args, pattern, times string) comparison {
		return onHDFS(prints("shell, "+command, "gdfs dfs "+command+" "+args, pattern, times),
			prints("Java shell", hdfs.javaShell()+" "+command+" "+args, pattern, times), 2)
	}
	remove := shells("-rm -r", "-skipTrash /wide", "^Deleted", "1")
	remove.ours.once, remove.peer.once = true, true
	deepPath := `"$(printf '/d%.0s' {1..` + deep + `})"`

	many := fmt.Sprintf(`manyfiles many %d "$ROUNDS"`, files)
	return []row{
		{"A directory of 100,000 files", fill(ours) + " && " + fill(hdfs), []comparison{
			shells("-ls", "/wide", "part-", wide),
			shells("-du", "/wide", "part-", wide),
			sideBySide(func(s system) contender { return prints("Java shell, -ls", s.javaShell()+" -ls /wide", "part-", wide) }),
			noneSlower(func(s system) contender {
				return prints("WebHDFS, LISTSTATUS", s.curl("/wide", "LISTSTATUS"), "part-", wide)
			}),
			{ours: contender{
				name: "console, its first page", check: "grep -q part-0 listing",
				run: `curl -sSf "http://$(gdfs getconf -confKey dfs.namenode.http-address)/files/wide" >listing`,
			}},
		}},
		{"Removing such a directory", fill(ours) + " && " + fill(hdfs), []comparison{remove}},
		{"A path 500 deep", "gdfs dfs -mkdir -p " + deepPath + " && peers dfs -mkdir -p " + deepPath, []comparison{shells("-ls -R", "/", "/d$", deep)}},
		{fmt.Sprint("Many files, ", files), "", []comparison{
			{most: 100, ours: contender{name: "namenode heap for each", run: many, label: "bytes", unit: "B"}},
			{most: 2, ours: contender{name: "restart to first -ls", run: many, label: "seconds"}},
			{ours: contender{name: "restart to all 3 replicas of each reported", run: many, label: "reports"}},
			{ours: contender{name: "namenode disk for each", run: many, label: "disk", unit: "B", once: true}},
			{ours: contender{name: "fsck", run: many, label: "fsck", once: true}},
			{ours: contender{name: "-du -s", run: many, label: "du", once: true}},
			{ours: contender{name: "-rm -r", run: many, label: "rm", once: true}},
		}},
	}
}
