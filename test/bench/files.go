package main

import "fmt"

// system is how the clients that both file systems have reach one of them.
type system struct {
	name string
	uri  string
	web  string // its WebHDFS
	cli  string // Debian's hdfs-cli, the fastest client that HDFS has for one file; it checks what the others have done
}

var (
	ours = system{
		"gdfs", "$(gdfs getconf -confKey fs.defaultFS)", "http://$(gdfs getconf -confKey dfs.namenode.http-address)/webhdfs/v1",
		"HADOOP_NAMENODE=$(gdfs getconf -confKey dfs.namenode.rpc-address) /usr/bin/hdfs",
	}
	hdfs = system{"HDFS", "hdfs://127.0.0.1:19000", "http://127.0.0.1:19070/webhdfs/v1", "HADOOP_NAMENODE=127.0.0.1:19000 /usr/bin/hdfs"}
)

func (s system) javaShell() string { return "peers dfs -fs " + s.uri }

func (s system) curl(path, operation string) string {
	return fmt.Sprintf(`curl -sSfL "%s%s?op=%s&user.name=$(id -un)"`, s.web, path, operation)
}

func (s system) put(client, run string) contender {
	return contender{name: s.name + ", " + client, before: s.cli + " rm -f /put", run: run, check: s.cli + " cat /put | cmp - corpus"}
}

func (s system) cat(client, run string) contender {
	return contender{name: s.name + ", " + client, run: run + " >/dev/null", check: run + " | cmp - corpus"}
}

func (s system) putSmall(client, run string) contender {
	return contender{
		name: s.name + ", " + client, before: s.cli + " rm -r -f /small", run: run,
		check: "rm -rf back && " + s.cli + " get /small back && diff -r small back",
	}
}

func (s system) list(client, run string) contender {
	return contender{name: s.name + ", " + client, run: run + " >listing", check: "grep -q second listing"}
}

// namespace times one kind of call. All kinds are run together, once, and leave their times in a file.
func (s system) namespace(client, run, operation string) contender {
	return contender{
		name: s.name + ", " + client, selfTimed: true,
		run: fmt.Sprintf(`times='%s %s'; test -f "$times" || %s 32 16000 "$ROUNDS" >"$times"; sed -n 's/^%s //p' "$times"`, s.name, client, run, operation),
	}
}

func (c contender) atLeast(ratio float64) contender {
	c.least = ratio
	return c
}

// sameClient is a row for one of Hadoop's clients on both systems.
func sameClient(name, setup string, use func(system) contender) row {
	return row{name, setup, []contender{use(ours), use(hdfs).atLeast(1)}}
}

func fileRows() []row {
	const (
		large = "test -f stored || { gdfs dfs -put -f corpus / && peers dfs -put -f corpus / && touch stored; }"
		small = "test -d small || { mkdir small && head -c 8000K corpus | split -b 4K -a 4 - small/; }"
		list  = "gdfs dfs -mkdir -p /list/first /list/second && peers dfs -mkdir -p /list/first /list/second"
	)
	localCopies := contender{
		name: "dd, 3 synced local copies", before: "rm -f copy?", check: "cmp copy1 corpus && cmp copy2 corpus && cmp copy3 corpus && rm copy?",
		run: "for i in 1 2 3; do dd if=corpus of=copy$i bs=1M conv=fsync & done; wait",
	}
	javaPut := func(s system) contender { return s.put("Java shell", s.javaShell()+" -put corpus /put") }
	javaPutSmall := func(s system) contender {
		return s.putSmall("Java shell, -d -t 16", s.javaShell()+" -put -d -t 16 small /")
	}
	javaList := func(s system) contender { return s.list("Java shell", s.javaShell()+" -ls /list") }
	rows := []row{
		{"Put, one large file", "", []contender{
			ours.put("shell", "gdfs dfs -put corpus /put"), ours.put("Go client", "goclient put corpus /put"), javaPut(hdfs).atLeast(2), localCopies,
		}},
		sameClient("Put, by Java", "", javaPut),
		sameClient("Put, by WebHDFS", "", func(s system) contender { return s.put("curl", s.curl("/put", "CREATE")+" -T corpus") }),
		{"Cat, one large file", large, []contender{
			ours.cat("shell", "gdfs dfs -cat /corpus"), ours.cat("Go client", "goclient cat /corpus"), hdfs.cat("hdfs-cli", hdfs.cli+" cat /corpus").atLeast(2),
		}},
		sameClient("Cat, by Java", large, func(s system) contender { return s.cat("Java shell", s.javaShell()+" -cat /corpus") }),
		sameClient("Cat, by WebHDFS", large, func(s system) contender { return s.cat("curl", s.curl("/corpus", "OPEN")) }),
		{"Put, 2,000 files of 4 KiB", small, []contender{ours.putSmall("shell", "gdfs dfs -put small /"), javaPutSmall(hdfs).atLeast(5)}},
		sameClient("Put, those by Java", small, javaPutSmall),
		{"List a directory", list, []contender{ours.list("shell", "gdfs dfs -ls /list"), javaList(hdfs).atLeast(40)}},
	}
	for _, operation := range []string{"mkdir", "create", "stat", "rename", "delete"} {
		java := func(s system) contender {
			return s.namespace("Java client", "peers hadoop MetaBench "+s.uri, operation)
		}
		rows = append(rows,
			row{"Namespace, 16,000 " + operation, "", []contender{ours.namespace("Go client", "goclient namespace", operation), java(hdfs).atLeast(2)}},
			sameClient("Namespace, "+operation+" by Java", "", java))
	}
	return append(rows, row{"First start, 3 datanodes", "", []contender{
		{
			name: "gdfs", before: "rm -rf fresh", run: "GDFS_HOME=fresh gdfs start --free-ports --datanodes 3",
			check: "export GDFS_HOME=fresh; echo x | gdfs dfs -put - /x && gdfs stop",
		},
		{name: "HDFS", least: 10, before: "peers hdfs-stop", run: "peers hdfs-start 3", check: "echo x | peers dfs -put - /x"},
	}})
}
