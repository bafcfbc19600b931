package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/tokenpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func (c *scheduled) holding(path string) client.Config {
	return client.Config{Settings: c.Settings.With(conf.Settings{conf.Credential.Name: path}), User: "alice"}
}

// copyOf returns a client with what an application's credential is now.
func (c *scheduled) copyOf(application string) client.Config {
	return c.holding(c.Keep(os.ReadFile(c.credentialOf(application))))
}

func (c *scheduled) awaitFailure(application, why string) {
	c.t.Helper()
	var report *yarnpb.Report
	minicluster.Eventually(c.t, application+" has ended", func() bool {
		report, _ = c.node.Report(c.t.Context(), application)
		return report.GetFinishedMs() > 0
	})
	if report.State != yarnpb.State_FAILED || !strings.Contains(report.Status.Diagnostics, why) {
		c.t.Errorf("it has ended as %v, saying %q", report.State, report.Status.Diagnostics)
	}
}

func restart(d *minicluster.Daemon) {
	d.StepAway()
	minicluster.Restart(d)
}

func TestContainersCredentialLastsOnlyWhileItIsRenewed(t *testing.T) {
	const lifetime = 10 * time.Second
	c := &scheduled{Cluster: openToAll(t, oneOfEach, conf.Settings{conf.ContainerCredentialLifetime.Name: lifetime.String()}), t: t}
	c.alice = c.applications(c.As("alice"))
	report := c.running()
	own, copied := c.holding(c.credentialOf(report.Application)), c.copyOf(report.Application)
	thief := c.FS(copied)
	must(t, thief.Mkdir("/early", 0o700))
	writer, err := c.FS(own).Create("/long")
	must(t, err)
	_, err = writer.Write(large)
	must(t, errors.Join(err, writer.Flush()))
	stamp := locate(t, c.Cluster, own, "/long").Block.Stamp
	t.Setenv(yarn.ContainerVariable, report.Master.Id)
	master, err := c.applications(own).NewMaster()
	must(t, err)
	session, end := context.WithCancel(t.Context())
	defer end()
	ended := make(chan error, 1)
	go func() {
		ended <- master.Run(session, func(a *yarnpb.Allocation) {
			if len(a.Granted) > 0 {
				end()
			}
		})
	}()
	restart(c.NodeManagers[0])
	restart(c.ResourceManagers[0])

	awaitRefusal(t, "expired", func() error { _, err := thief.Stat("/"); return err }) // on the connection that it has had
	_, err = writer.Write(large)
	must(t, errors.Join(err, writer.Close()))
	if block := locate(t, c.Cluster, own, "/long").Block; block.Length != 2*int64(len(large)) || block.Stamp != stamp {
		t.Errorf("the writer has left %d bytes, and gone from stamp %d to %d", block.Length, stamp, block.Stamp)
	}
	master.Ask(&yarnpb.Ask{Size: small, Location: yarn.AnyLocation, Count: 1})
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the master's session has ended with %v", err)
	}

	last := credentialOf(t, own)
	_, err = c.alice.Kill(t.Context(), report.Application, "")
	must(t, err)
	minicluster.Eventually(t, "the node has no credential for it", func() bool { _, err := os.Stat(c.credentialOf(report.Application)); return err != nil })
	if left := time.Until(last.Self().Expires); left > lifetime {
		t.Errorf("the last one lasts another %v", left)
	}
}

func TestRevokingItsSubmittersCredentialEndsAnApplicationAndWhatThatHasSubmitted(t *testing.T) {
	for name, submitter := range map[string]func(*minicluster.Cluster) client.Config{
		"user": func(c *minicluster.Cluster) client.Config { return c.As("alice") },
		"node": func(c *minicluster.Cluster) client.Config {
			return client.Config{Settings: otherNode(c).Settings, User: "alice"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := startScheduled(t)
			spared, doomed := c.running().Application, submitter(c.Cluster)
			c.alice = c.applications(doomed)
			first := c.running().Application
			c.alice = c.applications(c.copyOf(first))
			second := c.running().Application
			copies := []client.Config{c.copyOf(first), c.copyOf(second)}
			if name == "user" { // the next leader makes up for it
				c.ResourceManagers[0].Stop()
			}
			revoke(t, c.Cluster, doomed)
			for _, copied := range copies {
				refused(t, knock(t, credentialOf(t, copied), c.Namenodes[0]), "revoked")
			}
			if name == "user" {
				minicluster.Restart(c.ResourceManagers[0])
			}
			c.awaitFailure(first, "has been revoked")
			c.awaitFailure(second, "has been revoked")
			must(t, knock(t, credentialOf(t, c.copyOf(spared)), c.Namenodes[0]))
			if report, err := c.node.Report(t.Context(), spared); err != nil || report.State != yarnpb.State_RUNNING {
				t.Errorf("her other application is %v: %v", report.GetState(), err)
			}
		})
	}
}

// hadoopMaster is the test, with the tokens of a master that speaks Hadoop's protocols.
type hadoopMaster struct {
	c                     *scheduled
	application           string
	forScheduler, forNode *hadooppb.Token
}

func (c *scheduled) hadoopMaster(user client.Config, pages string) *hadoopMaster {
	t, address := c.t, c.ResourceManagers[0].Service
	c.await(c.submission(c.alice, "true"), yarnpb.State_FAILED) // which skips the test if the host runs nothing
	submit, fresh := hadoopCall(t, address, hadoopyarn.ClientProtocol, delegate(t, user, 0)[schedulerKind]), new(hadooppb.NewApplicationReply)
	must(t, submit("getNewApplication", &hadooppb.Empty{}, fresh))
	must(t, submit("submitApplication", &hadooppb.SubmitRequest{Submission: &hadooppb.SubmissionContext{
		Application: fresh.Application, MasterSize: hadoopyarn.Resource(small), Master: &hadooppb.LaunchContext{Commands: []string{"sleep 600"}},
	}}, &hadooppb.Empty{}))
	m := &hadoopMaster{c: c, application: hadoopyarn.ApplicationOf(fresh.Application).String()}
	minicluster.Eventually(t, "the master has its token", func() bool {
		paths, _ := filepath.Glob(filepath.Join(c.NodeManagers[0].Dir, "apps", m.application, "*", hadoopyarn.CredentialsFile))
		encoded, _ := os.ReadFile(strings.Join(paths, ""))
		if file, err := hadoopyarn.ParseCredentials(encoded); err == nil && len(file.Tokens) > 0 {
			m.forScheduler = file.Tokens[0].Token
		}
		return m.forScheduler != nil
	})
	call := hadoopCall(t, address, hadoopyarn.MasterProtocol, m.forScheduler)
	must(t, call("registerApplicationMaster", &hadooppb.RegisterRequest{Url: &pages}, &hadooppb.RegisterReply{}))
	ask := &hadooppb.ResourceRequest{Location: new(yarn.AnyLocation), Size: hadoopyarn.Resource(small), Count: new(int32(1))}
	request, reply := &hadooppb.AllocateRequest{Asks: []*hadooppb.ResourceRequest{ask}}, new(hadooppb.AllocateReply)
	minicluster.Eventually(t, "the master has a container", func() bool {
		must(t, call("allocate", request, reply))
		request = &hadooppb.AllocateRequest{LastReply: new(reply.GetNumber())}
		return len(reply.NodeTokens) > 0
	})
	m.forNode = reply.NodeTokens[0].Token
	return m
}

// atScheduler and atNode connect, and return a harmless call on that connection.
func (m *hadoopMaster) atScheduler(token *hadooppb.Token) func() error {
	call := hadoopCall(m.c.t, m.c.ResourceManagers[0].Service, hadoopyarn.ClientProtocol, token)
	return func() error { return call("getClusterMetrics", &hadooppb.Empty{}, &hadooppb.Empty{}) }
}

func (m *hadoopMaster) atNode(token *hadooppb.Token) func() error {
	call := hadoopCall(m.c.t, m.c.NodeManagers[0].Service, hadoopyarn.ContainerProtocol, token)
	return func() error { return call("getContainerStatuses", &hadooppb.Empty{}, &hadooppb.Empty{}) }
}

func TestMastersTokensOutlastRestartsButNoRevocation(t *testing.T) {
	for why, revoked := range map[string]func(*scheduled, client.Config) client.Config{
		"revoked":   func(_ *scheduled, submitter client.Config) client.Config { return submitter },
		"withdrawn": func(c *scheduled, _ client.Config) client.Config { return otherNode(c.Cluster) },
	} {
		t.Run(why, func(t *testing.T) {
			c := startScheduled(t)
			carol := c.As("carol")
			m := c.hadoopMaster(carol, "")
			restart(c.ResourceManagers[0])
			restart(c.NodeManagers[0])
			open := []func() error{m.atScheduler(m.forScheduler), m.atNode(m.forNode)}
			must(t, errors.Join(open[0](), open[1]()))
			unbound, identifier := proto.CloneOf(m.forNode), new(hadooppb.NodeIdentifier)
			must(t, proto.Unmarshal(unbound.Identifier, identifier))
			identifier.Serials = nil
			unbound.Identifier, _ = proto.Marshal(identifier)
			refused(t, m.atNode(unbound)(), "password is wrong")

			revoke(t, c.Cluster, revoked(c, carol))
			for _, call := range open {
				awaitRefusal(t, why, call)
			}
			refused(t, m.atScheduler(m.forScheduler)(), why)
			refused(t, m.atNode(m.forNode)(), map[string]string{"revoked": "revoked", "withdrawn": "password is wrong"}[why])
			c.awaitFailure(m.application, why)
			next := c.hadoopMaster(c.As("carol"), "")
			must(t, next.atNode(next.forNode)())
		})
	}
}

func TestUsersTokenIsNoMastersWhateverItsName(t *testing.T) {
	c := startScheduled(t)
	container, err := yarn.ParseContainer(c.running().Master.Id)
	must(t, err)
	name, err := proto.Marshal(hadoopyarn.AttemptID(container.Attempt)) // which stands where a master's token has its attempt
	must(t, err)
	conn, err := rpc.Dial(c.Credential, c.ResourceManagers[0].Service)
	must(t, err)
	defer conn.Close()
	delegation, err := tokenpb.NewTokensClient(conn).Delegate(t.Context(), &tokenpb.DelegateRequest{User: string(name)})
	must(t, err)
	call := hadoopCall(t, c.ResourceManagers[0].Service, hadoopyarn.MasterProtocol, token.Token(delegation.Token).Hadoop(schedulerKind, ""))
	refused(t, call("registerApplicationMaster", &hadooppb.RegisterRequest{}, &hadooppb.RegisterReply{}), "must present the token")
}

func TestMastersPagesAreNotGivenTheVisitorsToken(t *testing.T) {
	c := startScheduled(t)
	carol := c.As("carol")
	m := c.hadoopMaster(carol, "http://master.invalid/ui")
	b, secret := visitor(t, c.Cluster, nil), webToken(t, carol, tokenpb.Claim_WEB, time.Hour)
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, name := range []string{"delegation", "DELEGATION"} {
		var sentTo string
		minicluster.Eventually(t, "the visitor is sent to the master", func() bool {
			sentTo = b.get(fmt.Sprintf("https://%s/proxy/%s/jobs?id=1&%s=%s", c.ResourceManagers[0].Web, m.application, name, secret)).Header.Get("Location")
			return strings.Contains(sentTo, "master.invalid")
		})
		if sentTo != "http://master.invalid/ui/jobs?id=1" {
			t.Errorf("the visitor is sent to %s", sentTo)
		}
	}
}

func TestOnlyItsUserOrAnAdministratorIsSentToAMastersPages(t *testing.T) {
	const pages = "http://master.invalid/ui"
	c := startScheduled(t)
	carol := c.As("carol")
	m := c.hadoopMaster(carol, pages)
	visit := func(user client.Config) string {
		b := visitor(t, c.Cluster, user.Settings)
		b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return b.get("https://" + c.ResourceManagers[0].Web + yarn.TrackingPath + m.application + "/").Header.Get("Location")
	}
	minicluster.Eventually(t, "its user is sent to the master", func() bool { return visit(carol) == pages })
	for user, want := range map[string]string{conf.Account(): pages, "bob": "/applications/" + m.application} {
		if sentTo := visit(c.As(user)); sentTo != want {
			t.Errorf("%s is sent to %q, want %q", user, sentTo, want)
		}
	}
}
