package access

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/raftpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

var small = &yarnpb.Resource{MemoryMb: 64}

// scheduled is a secured cluster that runs containers.
type scheduled struct {
	*minicluster.Cluster
	t                *testing.T
	node, alice, bob *client.Applications
}

func startScheduled(t *testing.T) *scheduled {
	c := &scheduled{Cluster: minicluster.Start(t, minicluster.Size{Namenodes: 1, ResourceManagers: 1, NodeManagers: 1, Secured: true}, nil), t: t}
	c.node, c.alice, c.bob = c.applications(c.ClientConfig(nil)), c.applications(c.As("alice")), c.applications(c.As("bob"))
	return c
}

func (c *scheduled) applications(config client.Config) *client.Applications {
	apps, err := client.NewApplications(config)
	must(c.t, err)
	c.t.Cleanup(func() { apps.Close() })
	return apps
}

func (c *scheduled) submission(by *client.Applications, script string) *yarnpb.Submission {
	reply, err := by.New(c.t.Context())
	must(c.t, err)
	return &yarnpb.Submission{Application: reply.Application, Master: &yarnpb.Launch{Command: []string{"sh", "-c", script}}, MasterSize: small, MaxAttempts: 1}
}

// await submits as alice, and returns the first report in that state.
func (c *scheduled) await(s *yarnpb.Submission, state yarnpb.State) (report *yarnpb.Report) {
	c.t.Helper()
	_, err := c.alice.Submit(c.t.Context(), s)
	must(c.t, err)
	for report, err = range c.alice.Watch(c.t.Context(), s.Application) {
		if must(c.t, err); strings.Contains(report.Status.GetDiagnostics(), "runs nothing for") {
			c.t.Skip(report.Status.Diagnostics)
		} else if report.State == state {
			return report
		}
	}
	c.t.Fatalf("it has ended as %v", report)
	return nil
}

// running returns an application of alice's whose master is up. It skips the test on a host that cannot confine that.
func (c *scheduled) running() *yarnpb.Report {
	c.await(c.submission(c.alice, "true"), yarnpb.State_FAILED)
	report := c.await(c.submission(c.alice, "echo up; exec sleep 600"), yarnpb.State_RUNNING)
	minicluster.Eventually(c.t, "the master is up", func() bool {
		end, _ := c.alice.TailLog(c.t.Context(), report.Master, "stdout", 2)
		return string(end) == "p\n"
	})
	return report
}

func (c *scheduled) credentialOf(application string) string {
	return filepath.Join(c.NodeManagers[0].Dir, "apps", application, "conf", "credential.pem")
}

func (c *scheduled) withCredential(path string) *client.Applications {
	return c.applications(client.Config{Settings: c.Settings.With(conf.Settings{conf.Credential.Name: path})})
}

func TestIDAndNameStayWithTheirUser(t *testing.T) {
	c, ctx := startScheduled(t), t.Context()
	hers := c.submission(c.alice, "true")
	takeOver := func() {
		t.Helper()
		_, err := c.bob.Submit(ctx, hers)
		refused(t, err, `was not given to "bob"`)
		conn, err := rpc.Dial(c.Credential, c.ResourceManagers[0].Service)
		must(t, err)
		defer conn.Close()
		prepared, err := yarnpb.NewApplicationsClient(conn).Prepare(auth.WithPeer(ctx, auth.Peer{Role: auth.User, Name: "bob"}), hers)
		must(t, err)
		_, err = prepared.Recv()
		refused(t, fault.FromGRPC(err), `was not given to "bob"`)
	}
	takeOver()
	c.ResourceManagers[0].Stop()
	minicluster.Restart(c.ResourceManagers[0])
	takeOver()
	_, err := c.alice.Submit(ctx, hers)
	must(t, err)
	takeOver()

	impostor := c.As("bob")
	impostor.User = "alice"
	_, err = c.applications(impostor).Submit(ctx, c.submission(c.bob, "true"))
	refused(t, err, `cannot act as "alice"`)
	hers.Application = "application_1_0001"
	_, err = c.alice.Submit(ctx, hers)
	refused(t, err, "was not given")
}

func TestOnlyItsUserOrAnAdministratorReadsOrKillsAnApplication(t *testing.T) {
	c, ctx := startScheduled(t), t.Context()
	failed := c.await(c.submission(c.alice, "echo hush >&2; exit 1"), yarnpb.State_FAILED)
	app := failed.Application
	logs, err := c.alice.Logs(ctx, app)
	must(t, err)
	superuser := c.applications(c.As(conf.Account()))
	for who, may := range map[*client.Applications]bool{c.alice: true, c.node: true, superuser: true, c.bob: false} {
		report, err := who.Report(ctx, app)
		must(t, err)
		listed, err := who.List(ctx, new(yarnpb.ListRequest))
		must(t, err)
		if strings.Contains(report.String(), "hush") != may || strings.Contains(listed[0].String(), "hush") != may {
			t.Errorf("one for whom reading is %t has got %v and %v", may, report, listed)
		}
		_, listing := who.Logs(ctx, app)
		_, killing := who.Kill(ctx, app, "")
		following := who.FollowLogs(ctx, &yarnpb.FollowRequest{Application: app}, func(*yarnpb.LogChunk) error { return nil })
		for _, err := range []error{listing, killing, following, who.ReadLog(ctx, io.Discard, logs[0], "stderr", 0, 9)} {
			if may {
				must(t, err)
			} else {
				refused(t, err, `belongs to "alice"`)
			}
		}
	}
	// So does a front door ask, with its daemon's credential.
	_, err = c.node.Kill(auth.WithPeer(ctx, auth.Peer{Role: auth.User, Name: "bob"}), app, "")
	refused(t, err, `belongs to "alice"`)
}

func TestOnlyAdministratorsOperate(t *testing.T) {
	c, ctx := startScheduled(t), t.Context()
	for user, may := range map[string]bool{conf.Account(): true, "bob": false} {
		config := c.As(user)
		who := c.applications(config)
		_, refreshing := who.RefreshQueues(ctx)
		_, excluding := who.Exclude(ctx, new(yarnpb.ExcludeRequest))
		credential, err := auth.Load(config.Settings)
		must(t, err)
		conn, err := rpc.Dial(credential, c.ResourceManagers[0].Service)
		must(t, err)
		defer conn.Close()
		_, err = raftpb.NewOperatorClient(conn).HandOver(ctx, &raftpb.OperatorRequest{Address: c.ResourceManagers[0].Service})
		for _, err := range []error{refreshing, excluding, fault.FromGRPC(err)} {
			if may {
				must(t, err)
			} else {
				refused(t, err, "only an administrator")
			}
		}
	}
}

func TestOnlyItsContainersSpeakForAnApplication(t *testing.T) {
	c, ctx := startScheduled(t), t.Context()
	report := c.running()
	t.Setenv(yarn.ContainerVariable, report.Master.Id)
	masterOf := func(who *client.Applications) *client.Master {
		master, err := who.NewMaster()
		must(t, err)
		return master
	}
	own, errGranted := masterOf(c.withCredential(c.credentialOf(report.Application))), errors.New("granted")
	own.Ask(&yarnpb.Ask{Size: small, Location: yarn.AnyLocation, Count: 1})
	var grant *yarnpb.Grant
	session, end := context.WithCancelCause(ctx)
	err := own.Run(session, func(a *yarnpb.Allocation) {
		if len(a.Granted) > 0 {
			grant = a.Granted[0]
			end(errGranted)
		}
	})
	if end(nil); grant == nil {
		t.Fatal(err)
	}
	launch := &yarnpb.Launch{Command: []string{"true"}}
	another := c.withCredential(c.Keep(c.Credential.IssueContainer(auth.Peer{Name: "alice", Issued: time.Now()}, "application_1_0001", time.Now().Add(time.Hour))))
	for _, who := range []*client.Applications{c.alice, c.bob, c.node, another} {
		master := masterOf(who)
		for _, err := range []error{master.Run(ctx, nil), master.Finish(ctx, true, nil), master.Start(ctx, grant, launch)} {
			refused(t, err, "only the containers of")
		}
	}
	grant.Container.VouchedMs++ // which would outlast a revocation
	if err := own.Start(ctx, grant, launch); !errors.Is(err, fault.Superseded) {
		t.Errorf("a changed grant has given %v", err)
	}
	grant.Container.VouchedMs--
	unbound := proto.CloneOf(grant)
	unbound.Container.Serials = nil // likewise
	if err := own.Start(ctx, unbound, launch); !errors.Is(err, fault.Superseded) {
		t.Errorf("a grant without its serials has given %v", err)
	}
	must(t, own.Start(ctx, grant, launch))
}

func TestContainersCredentialFollowsItsNodes(t *testing.T) {
	c := startScheduled(t)
	report := c.running()
	credential, err := auth.Open(c.credentialOf(report.Application))
	must(t, err)
	if self := credential.Self(); self.Name != "alice" || self.Application != report.Application || self.Issued.UnixMilli() > report.SubmittedMs {
		t.Errorf("it is %+v", self)
	}
	c.NodeManagers[0].StepAway()
	minicluster.Restart(c.NodeManagers[0])
	old := c.Credential.Self()
	must(t, os.Rename(c.Keep(c.Authority.IssueNode([]string{old.Name}, time.Now().Add(time.Hour))), conf.Credential.Get(c.Settings)))
	minicluster.Eventually(t, "it is made with the node's new one", func() bool { return credential.Self().Serials[1] != old.Serials[0] })
}

func TestNodeFetchesNoFileOfItsOwn(t *testing.T) {
	c := startScheduled(t)
	s := c.submission(c.alice, "cat key >&2; exit 1")
	s.Master.Files = []*yarnpb.LocalFile{{Name: "key", Path: "file://" + conf.Credential.Get(c.Settings)}}
	if why := c.await(s, yarnpb.State_FAILED).Status.Diagnostics; !strings.Contains(why, "no file of a node's own") {
		t.Error(why)
	}
}
