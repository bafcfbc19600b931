// Manyfiles measures a namenode that has many files, each of one block with three replicas.
//
//	manyfiles HOME FILES RESTARTS
//
// The namenode is real, and so are the calls that make the files. The three datanodes are stand-ins, which report their
// replicas as real ones do but store no data: writing 15 million real replicas would take half an hour on two cores.
//
// It prints "bytes N", the namenode's whole live heap over the number of files, after the last file and after each
// restart, once all replicas are reported. It prints "seconds N" for each restart, from starting the process after a
// SIGKILL to the end of the first `gdfs dfs -ls` that succeeds, and "reports N" to the end of the datanodes' reports.
// Last come "disk N", the database's bytes for each file, and the seconds of some commands on the whole tree.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/test/minicluster"
)

const patience = 5 * time.Minute

type cluster struct {
	conf.Endpoints
	files     int
	namenode  *exec.Cmd
	datanodes map[string]*standIn
}

func main() { cli.Main("manyfiles", run) }

func run(ctx context.Context, args []string) error {
	host := minicluster.Host()
	c := &cluster{Endpoints: conf.Endpoints{Service: host + ":9000", Web: host + ":9870"}, datanodes: map[string]*standIn{}}
	var home string
	var restarts int
	if _, err := fmt.Sscan(strings.Join(args, " "), &home, &c.files, &restarts); err != nil || c.files < perDirectory || c.files%perDirectory != 0 {
		return cli.Usagef("Usage: manyfiles HOME FILES RESTARTS, where FILES is a multiple of %d", perDirectory)
	}
	settings := conf.DescribeNamenodes([]conf.Endpoints{c.Endpoints}).With(conf.Settings{conf.Datanodes.Name: strconv.Itoa(replicas)})
	if err := errors.Join(os.Setenv("GDFS_HOME", home), conf.UpdateDir(conf.Dir(home), settings), c.start()); err != nil {
		return err
	}
	defer c.kill()
	conn, err := rpc.Dial(nil, c.Service)
	if err != nil {
		return err
	}
	defer conn.Close()
	for i := range replicas {
		d := newStandIn(host, i)
		c.datanodes[d.self.Id] = d
		go d.stayAttached(ctx, c.Service)
	}
	if err := c.awaitReports(ctx); err != nil {
		return err
	}
	if err := c.fill(ctx, conn); err != nil {
		return err
	}
	if err := c.printHeap(); err != nil {
		return err
	}
	for range restarts {
		if err := c.restart(ctx); err != nil {
			return err
		}
	}
	database, err := os.Stat(filepath.Join(home, "namenode-1", "state.db"))
	if err != nil {
		return err
	}
	fmt.Println("disk", database.Size()/int64(c.files))
	return c.timeCommands(ctx)
}

func (c *cluster) timeCommands(ctx context.Context) error {
	for _, step := range []struct{ label, command, prints string }{
		{"fsck", "fsck /many", "is HEALTHY"},
		{"du", "dfs -du -s /many", fmt.Sprint(c.files*fileSize, " ")},
		{"rm", "dfs -rm -r -skipTrash /many", "Deleted /many"},
	} {
		began := time.Now()
		out, err := exec.CommandContext(ctx, "gdfs", strings.Fields(step.command)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), step.prints) {
			return errors.Join(fmt.Errorf("%s has printed: %.1000s", step.command, out), err)
		}
		fmt.Println(step.label, time.Since(began).Seconds())
	}
	return nil
}

func (c *cluster) start() error {
	c.namenode = exec.Command("gdfs", "namenode")
	c.namenode.Stderr = os.Stderr
	return c.namenode.Start()
}

func (c *cluster) kill() {
	if c.namenode.Process != nil && c.namenode.Process.Kill() == nil {
		_ = c.namenode.Wait() // it reports the kill
	}
}

func (c *cluster) restart(ctx context.Context) error {
	c.kill()
	began := time.Now()
	if err := c.start(); err != nil {
		return err
	}
	for {
		out, err := exec.CommandContext(ctx, "gdfs", "dfs", "-ls", directory(c.files/perDirectory-1)).CombinedOutput()
		if err == nil && strings.Count(string(out), "part-") == perDirectory {
			break
		}
		if err == nil || ctx.Err() != nil || time.Since(began) > patience {
			return errors.Join(fmt.Errorf("-ls has printed: %.1000s", out), err)
		}
	}
	fmt.Println("seconds", time.Since(began).Seconds())
	if err := c.awaitReports(ctx); err != nil {
		return err
	}
	fmt.Println("reports", time.Since(began).Seconds())
	return c.printHeap()
}

func (c *cluster) awaitReports(ctx context.Context) error {
	for _, d := range c.datanodes {
		select {
		case <-d.listed:
		case <-time.After(patience):
			return errors.New("the namenode has not taken in the datanodes' reports")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *cluster) printHeap() error {
	if err := c.check(); err != nil {
		return err
	}
	response, err := http.Get("http://" + c.Web + "/debug/pprof/heap?gc=1&debug=1")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	found := regexp.MustCompile(`# HeapAlloc = (\d+)`).FindSubmatch(profile)
	if found == nil {
		return errors.Join(fmt.Errorf("the heap profile has no total: %.200s", profile), err)
	}
	heap, err := strconv.ParseFloat(string(found[1]), 64)
	fmt.Println("bytes", heap/float64(c.files))
	return err
}

// check sees that the namenode has all the files, and knows the replicas of one in each directory.
func (c *cluster) check() error {
	fsys, err := client.NewFS(client.Config{})
	if err != nil {
		return err
	}
	defer fsys.Close()
	if usage, err := fsys.Usage("/"); err != nil || usage.Files != int64(c.files) || usage.Bytes != int64(c.files)*fileSize {
		return errors.Join(fmt.Errorf("the namespace has %+v", usage), err)
	}
	for dir := range c.files / perDirectory {
		file, err := fsys.OpenFile(fileName(dir, dir%perDirectory))
		if err != nil {
			return err
		}
		located := 0
		for block, err := range file.Blocks() {
			if err != nil {
				return err
			}
			located += len(block.Datanodes)
		}
		if file.Close(); located != replicas {
			return fmt.Errorf("%s has %d replicas", fileName(dir, dir%perDirectory), located)
		}
	}
	return nil
}
