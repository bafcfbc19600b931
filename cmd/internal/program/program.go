// Package program is the one program behind gdfs, gyarn, gjps and Hadoop's names for them.
// It acts on the name that it is called by.
package program

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/examples/run"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/launch"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/shell"
	"github.com/gdfs/gdfs/internal/spell"
	"github.com/gdfs/gdfs/internal/yarncli"
	"github.com/gdfs/gdfs/mapreduce"
)

type runner = func(ctx context.Context, args []string) error

// identities returns what the program does under each of its names.
func identities() map[string]runner {
	return map[string]runner{
		"gdfs": gdfs, "gyarn": orClass(gyarn), "gjps": gjps,
		"hdfs": gdfs, "yarn": orClass(gyarn), "mapred": orClass(mapred), "jps": gjps, "hadoop": orClass(hadoop),
		"start-dfs.sh": start(launch.DFS), "start-yarn.sh": start(launch.YARN), "start-all.sh": inTurn(start(launch.DFS), start(launch.YARN)),
		"stop-dfs.sh": stop(launch.DFS), "stop-yarn.sh": stop(launch.YARN), "stop-all.sh": inTurn(stop(launch.YARN), stop(launch.DFS)),
		run.MasterProgram: run.Master,
		mr.ProgramFile:    mapreduce.Driver(gyarn).Run, // in the container of a built-in job
	}
}

// Main runs the program and exits. Under a name that it does not know, it acts as fallback.
func Main(fallback string) {
	// A package that the Raft log depends on takes over the standard logger as it is initialized.
	log.SetOutput(os.Stderr)
	log.SetFlags(log.LstdFlags)
	name, all := filepath.Base(os.Args[0]), identities()
	if all[name] == nil {
		name = fallback
	}
	cli.Main(name, all[name])
}

func inTurn(first, second runner) runner {
	return func(ctx context.Context, args []string) error {
		if err := first(ctx, args); err != nil {
			return err
		}
		return second(ctx, args)
	}
}

type subcommand struct {
	name, summary string
	run           runner
}

func gdfs(ctx context.Context, args []string) error {
	return dispatch(ctx, "gdfs", args, []subcommand{
		{"start", "start the file system, or whatever part of it is down", start(launch.DFS)},
		{"stop", "stop it; the files stay", stop(launch.DFS)},
		{"restart", "restart its daemons one by one, while it serves", restart(launch.DFS)},
		{"dfs", "run a command on files: -put, -get, -cat, -ls, -mkdir, -rm, -mv, -help", dfs},
		{"dfsadmin", "operate the datanodes, safe mode and quotas: -report, -decommission, -help", dfsadmin},
		{"fsck", "check that every block has its replicas", fsck},
		{"balancer", "move replicas from fuller datanodes to emptier ones", balancer},
		{"haadmin", "see and change the namenodes: -members, -failover, -removeMember, -help", haadmin},
		{"health", "say whether daemons serve, or why not: [WEB-ADDRESS|KIND]", health},
		{"credentials", "admit other hosts and users: init, issue, renew, revoke, list, show", credentials},
		{"join", "join another host's cluster, as a node or as a user: HOST --credential FILE", join},
		{"token", "fetch tokens for Java and Spark, or for WebHDFS: [-o FILE | --web] [--hours N]", issueToken},
		{"console", "print a link to the web console, which logs you in", consoleLink},
		{"distcp", "copy a tree to or from another cluster, or Apache HDFS", distributedCopy},
		{"doctor", "check this host and the way to every daemon, and say what to do", onHome("gdfs doctor", examine)},
		{"version", "say which build this is", version},
		{"getconf", "print a setting: -confKey KEY", getconf},
		{"env", `put Hadoop's command names on PATH: eval "$(gdfs env)"`, env},
		{"completion", `complete commands and paths on tab: eval "$(gdfs completion bash)"`, completion},
		{"namenode", "run a namenode in the foreground", runNamenode},
		{"datanode", "run a datanode in the foreground", runDatanode},
		{"worker", "run a datanode and a node manager in the foreground", runWorker},
	})
}

func gyarn(ctx context.Context, args []string) error {
	return dispatch(ctx, "gyarn", args, []subcommand{
		{"start", "start the scheduler, or whatever part of it is down", start(launch.YARN)},
		{"stop", "stop it", stop(launch.YARN)},
		{"restart", "restart its daemons one by one, while it serves", restart(launch.YARN)},
		{"jar", "run a job: a built-in one, a Go package or executable, or a Java jar", jar},
		{"classpath", "print the class path of Hadoop's libraries, for javac", classpath},
		{"run", "run any command in containers, and show its output", runCommand},
		{"streaming", "run a job whose mapper and reducer are programs in any language", stream},
		{"job", "see and end jobs: -list, -status, -counter, -kill", yarncli.Job().Run},
		{"application", "see and end applications of any type: -list, -status, -kill", yarncli.Application().Run},
		{"app", "the same", yarncli.Application().Run},
		{"applicationattempt", "see an application's masters: -list, -status", yarncli.Attempt().Run},
		{"container", "see its containers: -list, -status", yarncli.Container().Run},
		{"logs", "print or follow its logs: -applicationId ID, -help", yarncli.Logs().Run},
		{"node", "see the node managers: -list, -status", yarncli.Node().Run},
		{"queue", "see the queues: -list, -status", yarncli.Queue().Run},
		{"top", "watch what runs and what waits", yarncli.Top().Run},
		{"rmadmin", "operate queues, nodes and resource managers: -refreshQueues, -decommission, -help", rmadmin},
		{"demo", "count words on a throw-away cluster, showing each step", demo},
		{"version", "say which build this is", version},
		{"resourcemanager", "run a resource manager in the foreground", runResourceManager},
		{"nodemanager", "run a node manager in the foreground", runNodeManager},
	})
}

// mapred differs from gyarn in one command.
func mapred(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == "queue" {
		return yarncli.JobQueue().Run(ctx, args[1:])
	}
	return gyarn(ctx, args)
}

func hadoop(ctx context.Context, args []string) error {
	return dispatch(ctx, "hadoop", args, []subcommand{
		{"fs", "run a command on files, as `gdfs dfs` does", dfs},
		{"dfs", "the same", dfs},
		{"dfsadmin", "as `gdfs dfsadmin`", dfsadmin},
		{"fsck", "as `gdfs fsck`", fsck},
		{"distcp", "copy a tree, as `gdfs distcp` does", distributedCopy},
		{"jar", "run a job, as `gyarn jar` does", jar},
		{"classpath", "as `gyarn classpath`", classpath},
		{"job", "see and end jobs, as `gyarn job` does", yarncli.Job().Run},
		{"queue", "see the queues, as `mapred queue` does", yarncli.JobQueue().Run},
		{"version", "say which build this is", version},
		{"namenode", "run a namenode, as `gdfs namenode` does", runNamenode},
	})
}

func dfs(ctx context.Context, args []string) error {
	return shell.Run(ctx, args, shell.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

func dispatch(ctx context.Context, program string, args []string, commands []subcommand) error {
	usage := fmt.Sprintf("Usage: %s COMMAND [ARGUMENTS]\n", program)
	var names []string
	for _, c := range commands {
		usage, names = usage+fmt.Sprintf("\n  %-20s%s", c.name, c.summary), append(names, c.name)
	}
	if len(args) == 0 {
		return cli.Usagef("%s", usage)
	}
	if i := slices.Index(names, args[0]); i >= 0 {
		return commands[i].run(ctx, args[1:])
	}
	if (args[0] == "--version" || args[0] == "-version") && slices.Contains(names, "version") {
		return version(ctx, args[1:])
	}
	if cli.IsHelp(args[0]) {
		fmt.Println(usage)
		return nil
	}
	advice := cmp.Or(elsewhere[args[0]], spell.Advise(args[0], names, "there are "+strings.Join(names, ", ")))
	return cli.Usagef("%s: %s is not a command; %s", program, args[0], advice)
}

// elsewhere answers the commands that people try first.
var elsewhere = map[string]string{
	"status":      "`gjps -l` shows what runs",
	"--daemon":    "`gdfs start` and `gyarn start` start whichever daemons are down",
	"application": "see `gyarn application`",
	"job":         "see `gyarn job`",
}
