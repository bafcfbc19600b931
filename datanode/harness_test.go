package datanode_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gdfs/gdfs/datanode"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/test/minicluster"
)

const (
	clusterID    = "the cluster"
	small, large = 1300, 600_000
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, address string) net.Listener {
	listener, err := port.Listen(address)
	must(t, err)
	return listener
}

// node is a datanode whose disk and namenode the test controls.
type node struct {
	t        *testing.T
	dir      string
	disk     durable.Disk
	settings conf.Settings
	at       conf.Endpoints
	stop     func()
	dialer   transfer.Dialer
	*puppet
}

// newNode returns one that has not started.
func newNode(t *testing.T, settings conf.Settings) *node {
	host := minicluster.Host()
	n := &node{t: t, dir: filepath.Join(t.TempDir(), "datanode-1"), at: conf.Endpoints{Service: host + ":10002", Web: host + ":10003"}, stop: func() {}}
	n.puppet = &puppet{t: t}
	listener, server := listen(t, host+":10000"), rpc.NewServer()
	fspb.RegisterDatanodesServer(server, n.puppet)
	go rpc.ServeAlone(t.Context(), server, listener, port.Gate{}, slog.New(slog.DiscardHandler)) //nolint:errcheck // it ends with the test
	n.settings = conf.Settings{conf.DefaultFS.Name: "hdfs://" + listener.Addr().String()}.With(settings)
	t.Cleanup(func() { n.stop(); n.dialer.Close(); server.Stop() })
	return n
}

func startNode(t *testing.T, settings conf.Settings) *node {
	n := newNode(t, settings)
	must(t, n.start())
	return n
}

// start stops it first, and returns once it serves or has refused to.
func (n *node) start() error {
	n.stop()
	ready, ended := make(chan struct{}), make(chan struct{})
	config := daemon.Config{
		Dir: n.dir, Settings: n.settings, Advertised: n.at, Service: listen(n.t, n.at.Service), Web: listen(n.t, n.at.Web),
		Log: slog.New(slog.NewTextHandler(n.t.Output(), nil)), Ready: func() { close(ready) },
	}
	ctx, cancel := context.WithCancel(context.Background())
	n.stop = func() { cancel(); <-ended }
	var err error
	go func() {
		defer close(ended)
		defer config.Service.Close()
		defer config.Web.Close()
		err = datanode.RunOn(ctx, config, n.disk)
	}()
	select {
	case <-ready:
		return nil
	case <-ended:
		return err
	}
}

func contents(block *fspb.Block) []byte {
	data := make([]byte, block.Length)
	_, _ = rand.NewChaCha8([32]byte{byte(block.Id), byte(block.Stamp)}).Read(data)
	return data
}

func (n *node) begin(block *fspb.Block) (*transfer.BlockWriter, error) {
	return n.dialer.WriteBlock(n.t.Context(), &fspb.Block{Id: block.Id, Stamp: block.Stamp}, []*fspb.Datanode{n.view().self})
}

func (n *node) write(block *fspb.Block) error {
	w, err := n.begin(block)
	if err != nil {
		return err
	}
	data := contents(block)
	for ; len(data) > transfer.PacketSize; data = data[transfer.PacketSize:] {
		if err := w.Write(data[:transfer.PacketSize]); err != nil {
			return err
		}
	}
	return w.Close(data)
}

// put returns once the replica has been reported.
func (n *node) put(id, stamp uint64, length int64) *fspb.Block {
	n.t.Helper()
	block := &fspb.Block{Id: id, Stamp: stamp, Length: length}
	must(n.t, n.write(block))
	n.awaitReport(block)
	return block
}

func (n *node) read(block *fspb.Block) ([]byte, error) {
	r := n.dialer.ReadAny(n.t.Context(), []*fspb.Datanode{n.view().self}, block, 0, block.Length)
	defer r.Close()
	return io.ReadAll(r)
}

func (n *node) checkHolds(blocks ...*fspb.Block) {
	n.t.Helper()
	for _, block := range blocks {
		if data, err := n.read(block); err != nil || !slices.Equal(data, contents(block)) || !n.view().has(block) {
			n.t.Errorf("block %v gives %d bytes and %v, and is reported as %+v", block, len(data), err, n.view().replicas[block.Id])
		}
	}
}

// puppet is a namenode that believes each report, and orders what the test says.
type puppet struct {
	fspb.UnimplementedDatanodesServer
	t       *testing.T
	changed wake.Signal

	mu      sync.Mutex
	session *session
	tasks   uint64
}

type session struct {
	view
	orders   *wake.Queue[*fspb.Order]
	end      context.CancelFunc
	outcomes map[uint64]outcome
}

// view is what the reports of one session add up to.
type view struct {
	self     *fspb.Datanode
	replicas map[uint64]reported
	volumes  []*fspb.Volume
	space    *fspb.Space
	beats    int
}

type reported struct {
	stamp   uint64
	length  int64
	corrupt bool
}

type outcome struct {
	err  error
	view view // when it came
}

func (v view) has(block *fspb.Block) bool {
	return v.replicas[block.Id] == reported{stamp: block.Stamp, length: block.Length}
}

func (v view) clone() view {
	v.replicas = maps.Clone(v.replicas)
	return v
}

func (p *puppet) Attach(stream fspb.Datanodes_AttachServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	s := &session{view{self: first.Hello.Datanode, replicas: map[uint64]reported{}}, wake.NewQueue[*fspb.Order](), end, map[uint64]outcome{}}
	s.orders.Push(&fspb.Order{Cluster: clusterID})
	err = rpc.Duplex(ctx, stream.Recv, func(report *fspb.Report) error { p.take(s, report); return nil }, rpc.Forward(s.orders, stream.Send))
	return fault.Unavailable.Errorf("the session is over: %v", err)
}

func (p *puppet) take(s *session, report *fspb.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changed.Broadcast()
	for _, block := range report.Replicas {
		s.replicas[block.Id] = reported{stamp: block.Stamp, length: block.Length}
	}
	for _, id := range report.Corrupt {
		s.replicas[id] = reported{s.replicas[id].stamp, s.replicas[id].length, true}
	}
	for _, id := range report.Removed {
		delete(s.replicas, id)
	}
	if s.space = report.Space; len(report.Volumes) > 0 {
		s.volumes, s.beats = report.Volumes, s.beats+1
	}
	for _, o := range report.Outcomes {
		s.outcomes[o.Task] = outcome{fault.Decode(o.Error), s.clone()}
	}
	if report.ListedAll {
		p.session = s
		s.orders.Push(&fspb.Order{ListedAll: true})
	}
}

func (p *puppet) current() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session
}

func (p *puppet) view() view {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.clone()
}

func (p *puppet) until(what string, holds func() bool) {
	p.t.Helper()
	if !p.changed.Until(p.t.Context(), minicluster.Patience, holds) {
		p.t.Fatalf("it is still not so that %s: %+v", what, p.view())
	}
}

func (p *puppet) await(what string, holds func(view) bool) {
	p.t.Helper()
	p.until(what, func() bool { return holds(p.view()) })
}

func (p *puppet) awaitReport(block *fspb.Block) {
	p.t.Helper()
	p.await("it reports the replica", func(v view) bool { return v.has(block) })
}

// hangUp returns once the datanode has listed its replicas anew.
func (p *puppet) hangUp() {
	old := p.current()
	old.end()
	p.until("it has attached again", func() bool { return p.current() != old })
}

func (p *puppet) delete(term uint64, blocks ...*fspb.Block) {
	p.current().orders.Push(&fspb.Order{Cluster: clusterID, Term: term, Delete: blocks})
}

// order returns a function that waits for the task's outcome.
func (p *puppet) order(term uint64, task *fspb.Task) func() outcome {
	s := p.current()
	p.tasks++
	task.Id = p.tasks
	s.orders.Push(&fspb.Order{Cluster: clusterID, Term: term, Task: task})
	return func() (o outcome) {
		p.t.Helper()
		p.until("the task has ended", func() (ended bool) {
			p.mu.Lock()
			defer p.mu.Unlock()
			o, ended = s.outcomes[task.Id]
			return ended
		})
		return o
	}
}

func verify(block *fspb.Block) *fspb.Task {
	return &fspb.Task{Block: block, Work: &fspb.Task_Verify{Verify: true}}
}

func drop(block *fspb.Block) *fspb.Task {
	return &fspb.Task{Block: block, Work: &fspb.Task_Drop{Drop: true}}
}

func admit(clients bool) *fspb.Task { return &fspb.Task{Work: &fspb.Task_Admit{Admit: clients}} }

func fetch(block *fspb.Block, sources ...*node) *fspb.Task {
	work := new(fspb.Fetch)
	for _, source := range sources {
		work.Sources = append(work.Sources, source.view().self)
	}
	return &fspb.Task{Block: block, Work: &fspb.Task_Fetch{Fetch: work}}
}
