package main

// tlsRows run the same work on a second cluster, which has credentials. A ratio below 1 is what TLS and tokens cost.
func tlsRows() []row {
	const secured = "export GDFS_HOME=$PWD/homes/secured; "
	const start = "(" + secured + "gdfs credentials init && gdfs start --free-ports --datanodes 3 && gyarn start --free-ports --nodemanagers 3)"
	both := func(script string) string { return "(" + script + ") && (" + secured + script + ")" }
	withAndWithout := func(open contender) comparison {
		c := comparison{ours: open, peer: open}
		c.ours.name, c.peer.name = open.name+", secured", "gdfs, open"
		c.ours.before, c.ours.run, c.ours.check = secured+open.before, secured+open.run, secured+open.check
		return c
	}
	return []row{
		{"TLS, put", start, []comparison{withAndWithout(contender{
			name: "shell", before: "gdfs dfs -rm -f /put", run: "gdfs dfs -put corpus /put", check: "gdfs dfs -cat /put | cmp - corpus && gdfs dfs -rm /put",
		})}},
		{"TLS, cat", start + " && " + both("gdfs dfs -put -f corpus /"), []comparison{
			withAndWithout(cat("on a replica's host", "gdfs dfs -cat /corpus")),
			withAndWithout(cat("over TCP", "gdfs dfs -D dfs.client.read.shortcircuit=false -cat /corpus")),
		}},
		{"TLS, sort", start + ` && peers records "$MIB" records && sort records >expected && ` + both("gdfs dfs -put -f records /"), []comparison{
			withAndWithout(contender{
				name: "sort", before: "gdfs dfs -rm -r -f /out", run: "gyarn jar sort /records /out 2>log",
				check: "gdfs dfs -cat '/out/part-*' | cmp - expected",
			}),
		}},
	}
}
