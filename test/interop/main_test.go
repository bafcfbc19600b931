//go:build interop

// Package interop runs Hadoop's own clients, and others written for HDFS, against real gdfs processes.
// Install them with `test/peers/peers install`, and run `go test -tags interop ./test/interop`.
package interop

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/test/realcluster"
)

func TestMain(m *testing.M) { realcluster.Main(m) }

// The programs that take steps, as test/peers/java/Steps.java does.
var (
	javaClients = map[string]string{"java-2.7.4": "java2 Steps", "java-3.4.2": "java3 Steps"}
	libraries   = map[string]string{"java-2.7.4": "java2 Steps", "java-3.4.2": "java3 Steps", "colinmarc": "go"}
)

const (
	peer      = `"$MODULE"/test/peers/peers client `
	blockSize = 1 << 20 // of the files that steps create

	killLeaderAtOnce = `kill -9 $(gjps -l | awk '/ NameNode .*leader/ {print $1}')`
	killLeader       = killLeaderAtOnce + " && gdfs dfs -ls / >/dev/null" // returns once another leads
)

// input is in the local file of that name. No two parts of it are alike.
var input = func() string {
	data := make([]byte, 4*blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}()

// start gives the clients nothing but the settings that gdfs has written.
func start(t *testing.T, namenodes int) *realcluster.Cluster {
	c := realcluster.NewHome(t)
	c.Must(fmt.Sprintf("gdfs start --namenodes %d --datanodes 3", namenodes))
	c.Env = append(c.Env, "HADOOP_CONF_DIR="+conf.Dir(c.Home), "HADOOP_HOME=", "HADOOP_NAMENODE=", "HADOOP_USER_NAME="+conf.Account())
	c.Write("input", []byte(input))
	return c
}

// steps has a client take steps, which write the input from its start, and returns what they print.
type steps func(...string) string

// each runs a test for each client, on a cluster of its own.
func each(t *testing.T, clients map[string]string, namenodes int, test func(c *realcluster.Cluster, take steps)) {
	for name, program := range clients {
		t.Run(name, func(t *testing.T) {
			c := start(t, namenodes)
			test(c, func(steps ...string) string {
				t.Helper()
				script := peer + program
				for _, step := range steps {
					script += " '" + strings.ReplaceAll(step, "'", `'\''`) + "'"
				}
				return c.Must(script + " <input")
			})
		})
	}
}

// same is Equal for bytes that are not worth printing.
func same(c *realcluster.Cluster, got, want string) {
	c.Helper()
	if got != want {
		c.Errorf("got %d bytes that differ from the %d wanted", len(got), len(want))
	}
}
