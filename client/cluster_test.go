package client_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"testing"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestMain(m *testing.M) {
	minicluster.Main(m)
}

// cluster is a minicluster with a client of its superuser, as one test sees it.
type cluster struct {
	*minicluster.Cluster
	*testing.T
	fsys *client.FS
}

func start(t *testing.T, namenodes, datanodes int, settings conf.Settings) cluster {
	t.Parallel()
	// With a higher default, a namenode that has just started would wait for a stopped datanode.
	c := minicluster.Start(t, minicluster.Size{Namenodes: namenodes, Datanodes: datanodes}, conf.Settings{conf.Replication.Name: "1"}.With(settings))
	return cluster{c, t, c.FS(c.ClientConfig(nil))}
}

// readers returns a client for each way in which a replica is read.
func (c cluster) readers() map[string]*client.FS {
	return map[string]*client.FS{"local": c.fsys, "tcp": c.FS(c.ClientConfig(conf.Settings{conf.ShortCircuit.Name: "false"}))}
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cluster) wantError(what string, err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func (c cluster) put(name string, data []byte, options client.CreateOptions) {
	c.Helper()
	c.must(c.fsys.Upload(name, bytes.NewReader(data), options))
}

// begin returns a file that holds data and is still open.
func (c cluster) begin(fsys *client.FS, name string, data []byte, options client.CreateOptions) *client.Writer {
	c.Helper()
	w, err := fsys.CreateFile(name, options)
	c.must(err)
	_, err = w.Write(data)
	c.must(err)
	return w
}

func (c cluster) wantFile(fsys *client.FS, name string, want []byte) {
	c.Helper()
	if got, err := readFile(fsys, name); err != nil || !bytes.Equal(got, want) {
		c.Errorf("%s: got %d bytes and error %v, want the %d that were written", name, len(got), err, len(want))
	}
}

func (c cluster) names(dir string) (names []string) {
	c.Helper()
	for info, err := range c.fsys.List(dir) {
		c.must(err)
		names = append(names, info.Name())
	}
	return names
}

func (c cluster) page(d *minicluster.Daemon) []byte {
	response, err := http.Get("http://" + d.Web)
	c.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	c.must(err)
	return page
}

var replicaCount = regexp.MustCompile(`Replicas(?:<[^>]*>|\s)+(\d+)`)

// awaitReplicas waits until each datanode holds that many.
func (c cluster) awaitReplicas(want string) {
	c.Helper()
	for _, d := range c.Datanodes {
		minicluster.Eventually(c, "a datanode has "+want+" replicas", func() bool { return string(replicaCount.FindSubmatch(c.page(d))[1]) == want })
	}
}

// noise returns the same bytes for the same size.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data) // never fails
	return data
}

func readFile(fsys *client.FS, name string) ([]byte, error) {
	file, err := fsys.OpenFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
