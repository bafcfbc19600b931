package main

import "fmt"

// system is how the clients that both file systems have reach one of them.
type system struct {
	uri    string
	web    string // its WebHDFS
	cli    string // Debian's hdfs-cli, the fastest client that HDFS has for one file; it checks what the others have done
	column int    // of its figures, where one program uses both systems in turn
}

var (
	ours = system{
		"$(gdfs getconf -confKey fs.defaultFS)", "http://$(gdfs getconf -confKey dfs.namenode.http-address)/webhdfs/v1",
		"HADOOP_NAMENODE=$(gdfs getconf -confKey dfs.namenode.rpc-address) /usr/bin/hdfs", 0,
	}
	hdfs = system{"hdfs://127.0.0.1:19000", "http://127.0.0.1:19070/webhdfs/v1", "HADOOP_NAMENODE=127.0.0.1:19000 /usr/bin/hdfs", 1}
)

func (s system) javaShell() string { return "peers dfs -fs " + s.uri }

func (s system) curl(path, operation string) string {
	return fmt.Sprintf(`curl -sSfL "%s%s?op=%s&user.name=$(id -un)"`, s.web, path, operation)
}

func (s system) put(client, run string) contender {
	return contender{name: client, before: s.cli + " rm -f /put", run: run, check: s.cli + " cat /put | cmp - corpus"}
}

func (s system) putSmall(client, run string) contender {
	return contender{
		name: client, before: s.cli + " rm -r -f /small", run: run,
		check: "rm -rf back && " + s.cli + " get /small back && diff -r small back",
	}
}

func cat(client, run string) contender {
	return contender{name: client, run: run + " >/dev/null", check: run + " | cmp - corpus"}
}

func list(client, run string) contender {
	return contender{name: client, run: run + " >listing", check: "grep -q second listing"}
}

func putOnBoth(file string) string {
	return "gdfs dfs -put -f " + file + " / && peers dfs -put -f " + file + " /"
}

// onHDFS compares one of our contenders with a client of HDFS.
func onHDFS(ours, peer contender, least float64) comparison {
	peer.name = "HDFS, " + peer.name
	return comparison{ours: ours, peer: peer, least: least}
}

// noneSlower compares the two systems through the same client.
func noneSlower(use func(system) contender) comparison { return onHDFS(use(ours), use(hdfs), 1) }

// sideBySide has no target. It is for work of which nearly all the time is the client's own, so that either system may win by chance.
func sideBySide(use func(system) contender) comparison { return onHDFS(use(ours), use(hdfs), 0) }

// syncedCopies is what the disk takes to keep that many replicas, all written at once.
func syncedCopies(n int, file string) contender {
	each := fmt.Sprintf("for i in {1..%d}; do ", n)
	return contender{
		name:  fmt.Sprintf("%d synced by dd", n),
		run:   each + "dd if=" + file + " of=copy$i bs=1M conv=fsync & done; wait",
		check: each + "cmp copy$i " + file + "; rm copy$i; done",
	}
}

func bareRead(file string) contender {
	return contender{name: "a bare read", run: "dd if=" + file + " of=/dev/null bs=256K"}
}

// randomReads has each client compare what it reads with the local file.
func randomReads() row {
	const load = ` /corpus corpus 32 32000 "$ROUNDS"`
	java := func(s system) contender {
		return contender{name: "Java client", label: "seconds", column: s.column, run: "peers hadoop RandomReads " + ours.uri + "," + hdfs.uri + load}
	}
	return row{"32,000 random reads of 4 KiB, by 32 readers", putOnBoth("corpus"), []comparison{
		onHDFS(contender{name: "Go client", label: "seconds", run: "goclient random-reads" + load}, java(hdfs), 2),
		noneSlower(java),
	}}
}

func fileRows() []row {
	shellPut := ours.put("shell", "gdfs dfs -put corpus /put")
	javaPut := func(s system) contender { return s.put("Java shell", s.javaShell()+" -put corpus /put") }
	shellCat := cat("shell", "gdfs dfs -cat /corpus")
	shellPutSmall := ours.putSmall("shell", "gdfs dfs -put small /")
	fastestCat := cat("hdfs-cli", hdfs.cli+" cat /corpus")
	javaPutSmall := func(s system) contender {
		return s.putSmall("Java shell, -d -t 16", s.javaShell()+" -put -d -t 16 small /")
	}
	javaList := func(s system) contender {
		c := list("Java shell", s.javaShell()+" -ls /list")
		c.often = true
		return c
	}
	return []row{
		{"Put, one large file", "", []comparison{
			onHDFS(shellPut, javaPut(hdfs), 2),
			floor(shellPut, syncedCopies(3, "corpus")),
			onHDFS(ours.put("Go client", "goclient put corpus /put"), javaPut(hdfs), 2),
			noneSlower(javaPut),
			noneSlower(func(s system) contender { return s.put("WebHDFS", s.curl("/put", "CREATE")+" -T corpus") }),
		}},
		{"Cat, one large file", putOnBoth("corpus"), []comparison{
			onHDFS(shellCat, fastestCat, 2),
			floor(shellCat, bareRead("corpus")),
			onHDFS(cat("Go client", "goclient cat /corpus"), fastestCat, 2),
			noneSlower(func(s system) contender { return cat("Java shell", s.javaShell()+" -cat /corpus") }),
			noneSlower(func(s system) contender { return cat("WebHDFS", s.curl("/corpus", "OPEN")) }),
		}},
		randomReads(),
		{"Put, 2,000 files of 4 KiB", "mkdir small && head -c 8000K corpus | split -b 4K -a 4 - small/", []comparison{
			onHDFS(shellPutSmall, javaPutSmall(hdfs), 5),
			floor(shellPutSmall, contender{name: "cp, then one sync", run: "cp -r small copy && sync -f copy", check: "diff -r small copy && rm -r copy"}),
			noneSlower(javaPutSmall),
		}},
		{"List a directory", "gdfs dfs -mkdir -p /list/first /list/second && peers dfs -mkdir -p /list/first /list/second", []comparison{
			onHDFS(list("shell", "gdfs dfs -ls /list"), javaList(hdfs), 40),
			sideBySide(javaList),
		}},
	}
}
