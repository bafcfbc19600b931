package auth

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

type cluster struct {
	*testing.T
	*Authority
}

func newCluster(t *testing.T) cluster {
	c := cluster{T: t}
	file, err := NewAuthority()
	c.must(err)
	c.Authority, err = ParseAuthority(file)
	c.must(err)
	return c
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cluster) open(file []byte, err error) *Credential {
	c.Helper()
	path := filepath.Join(c.TempDir(), "credential.pem")
	c.must(errors.Join(err, os.WriteFile(path, file, 0o600)))
	credential, err := Open(path)
	c.must(err)
	return credential
}

func later() time.Time { return time.Now().Add(time.Hour) }

func (c cluster) node(hosts ...string) *Credential { return c.open(c.IssueNode(hosts, later())) }
func (c cluster) user(name string) *Credential     { return c.open(c.IssueUser(name, later())) }

// meet has client shake hands with server, which it takes to be at host.
func (c cluster) meet(client, server *Credential, host string) (accepted Conn, dialErr error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	c.must(err)
	far, err := listener.Accept()
	c.must(err)
	c.Cleanup(func() { near.Close(); far.Close() })
	done := make(chan struct{})
	go func() { accepted, _ = server.Accept(context.Background(), far); close(done) }()
	_, dialErr = client.greet(c.Context(), near, host+":1", new(net.Dialer))
	<-done
	return accepted, dialErr
}

func (c cluster) container(node *Credential, user, application string, vouched time.Time) *Credential {
	return c.open(node.IssueContainer(Peer{Name: user, Issued: vouched}, application, node.Self().Expires.Add(time.Hour)))
}

// forge signs with a credential's key whatever its holder likes, and adds the cluster's authority so that its holder trusts the cluster.
func (c cluster) forge(signer *Credential, kind string) *Credential {
	subject := pkix.Name{OrganizationalUnit: []string{kind}, CommonName: "root", Locality: []string{"application"}}
	file, err := issue(newTemplate(subject, time.Now(), signer.Self().Expires), &signer.material.file)
	c.must(err)
	m, _ := parse(file)
	return &Credential{material: m, conns: map[*secured]bool{}}
}

func TestServerTakesAClientForWhatItsCredentialSays(t *testing.T) {
	c, other := newCluster(t), newCluster(t)
	server, alice := c.node("a"), c.user("alice")
	foreign := other.user("alice")
	foreign.material.authority = server.material.authority
	for name, test := range map[string]struct {
		client  *Credential
		role    Role
		refusal string
	}{
		"node":                    {c.node("b"), Node, ""},
		"user":                    {alice, User, ""},
		"container":               {c.container(server, "alice", "application", time.Now()), User, ""},
		"expired":                 {c.open(c.IssueUser("alice", time.Now().Add(-time.Hour))), Anonymous, "expired"},
		"of another cluster":      {foreign, Anonymous, "another cluster"},
		"container by a user":     {c.forge(alice, containerKind), Anonymous, "not made by a node"},
		"user by a user":          {c.forge(alice, userKind), Anonymous, "another cluster"},
		"node by a node":          {c.forge(server, nodeKind), Anonymous, "another cluster"},
		"container by container":  {c.forge(c.container(server, "alice", "application", time.Now()), containerKind), Anonymous, "not made by a node"},
		"of a kind that is later": {c.forge(server, "admin"), Anonymous, "not a credential"},
	} {
		conn, err := c.meet(test.client, server, "a")
		c.must(err)
		p := conn.Peer()
		if err := p.MayActAs("alice"); p.Role != test.role || (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: got %+v", name, p)
		}
		if (p.MayActAs("bob") == nil) != (test.role == Node) {
			t.Errorf("%s: as bob it gets %v", name, p.MayActAs("bob"))
		}
	}
}

func TestClientTrustsOnlyANodeOfThatNameOrItsOwnApplication(t *testing.T) {
	c := newCluster(t)
	node := c.node("a", "*.workers", "10.1.2.3")
	container := func(application string) *Credential {
		return c.container(node, "alice", application, time.Now())
	}
	for _, test := range []struct {
		client, server *Credential
		host           string
		trusted        bool
	}{
		{c.user("alice"), node, "a", true},
		{c.user("alice"), node, "7.workers", true},
		{c.user("alice"), node, "10.1.2.3", true},
		{c.user("alice"), node, "b", false},
		{c.user("alice"), c.user("a"), "127.0.0.1", false},
		{c.user("alice"), newCluster(t).node("a"), "a", false},
		{c.user("alice"), container("1"), "127.0.0.1", false},
		{container("1"), container("1"), "b", true},
		{container("2"), container("1"), "127.0.0.1", false},
	} {
		if _, err := c.meet(test.client, test.server, test.host); test.trusted && err != nil || !test.trusted && !errors.Is(err, fault.Permission) {
			t.Errorf("%+v to %+v at %s: %v", test.client.Self(), test.server.Self(), test.host, err)
		}
	}
}

func TestRevocationEndsOpenConnectionsAndSparesLaterCredentials(t *testing.T) {
	c := newCluster(t)
	server, worker, submitted := c.node("a"), c.node("b"), time.Now()
	revoked := []*Credential{worker, c.container(worker, "bob", "1", submitted), c.user("alice")}
	var open []Conn
	for _, client := range revoked {
		conn, err := c.meet(client, server, "a")
		c.must(err)
		open = append(open, conn)
	}
	server.SetRevoked([]Revocation{{Serial: worker.Self().Serials[0]}, {User: "alice", Time: time.Now()}})
	for _, conn := range open {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("%+v: %v", conn.Peer(), err)
		}
	}
	for _, client := range append(revoked, c.container(server, "alice", "2", submitted)) {
		if conn, _ := c.meet(client, server, "a"); conn.Peer().Role != Anonymous || !strings.Contains(conn.Peer().Refusal.Error(), "revoked") {
			t.Errorf("%+v is taken for %+v", client.Self(), conn.Peer())
		}
	}
	if _, err := c.meet(server, worker, "b"); !errors.Is(err, fault.Permission) {
		t.Errorf("dialling a revoked node: %v", err)
	}
	if conn, _ := c.meet(c.user("alice"), server, "a"); conn.Peer().Role != User {
		t.Errorf("a new credential is taken for %+v", conn.Peer())
	}
}

func TestConnectionEndsWithItsCredential(t *testing.T) {
	c := newCluster(t)
	conn, err := c.meet(c.open(c.IssueUser("alice", time.Now().Add(time.Second))), c.node("a"), "a")
	if c.must(err); conn.Peer().Role == User { // or else it has expired already
		if _, err := io.Copy(io.Discard, conn); !errors.Is(err, net.ErrClosed) {
			t.Error(err)
		}
	}
}

func TestRenewedFileIsTakenUpAndADamagedOneIsNot(t *testing.T) {
	c := newCluster(t)
	credential := c.node("a")
	renewed, err := c.IssueNode([]string{"b"}, later())
	c.must(err)
	savedOnWindows := "\ufeff" + strings.ReplaceAll(string(renewed), "\n", "\r\n")
	for _, step := range []struct{ file, want string }{{string(renewed[:len(renewed)/2]), "a"}, {savedOnWindows, "b"}} {
		c.must(errors.Join(os.WriteFile(credential.path+".new", []byte(step.file), 0o600), os.Rename(credential.path+".new", credential.path)))
		if got := credential.Self().Name; got != step.want {
			t.Errorf("it is for %s, want %s", got, step.want)
		}
	}
	if credential.CheckServes("b") != nil || credential.CheckServes("a") == nil || c.user("b").CheckServes("b") == nil {
		t.Error("only a node's credential should serve, and only its own host")
	}
}

func TestOnlyAConnectionBetweenSiblingsOutlastsAContainersCredential(t *testing.T) {
	c := newCluster(t)
	node := c.node("a")
	worker := c.container(node, "alice", "hers", time.Now())
	for server, outlasts := range map[*Credential]bool{node: false, c.container(node, "alice", "hers", time.Now()): true} {
		conn, err := c.meet(worker, server, "a")
		c.must(err)
		if expires := conn.(*secured).expiry.Stop(); expires == outlasts {
			t.Errorf("at %+v it expires: %t", server.Self(), expires)
		}
	}
	conn, err := c.meet(c.user("alice"), node, "a")
	c.must(err)
	if conn.(*secured).OutlastContainer(); !conn.(*secured).expiry.Stop() {
		t.Error("a user's connection outlasts her credential")
	}
}

func TestContainerHangsUpOnADaemonToShowItsRenewedCredential(t *testing.T) {
	c := newCluster(t)
	server := c.node("127.0.0.1")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	defer listener.Close()
	go func() {
		if raw, err := listener.Accept(); err == nil {
			t.Cleanup(func() { raw.Close() })
			if conn, err := server.Accept(t.Context(), raw); err == nil {
				conn.OutlastContainer() // so only the container can end the connection
			}
		}
	}()
	container := c.open(server.IssueContainer(Peer{Name: "alice"}, "application", time.Now().Add(4*time.Second)))
	conn, err := container.DialForCalls(t.Context(), listener.Addr().String())
	c.must(err)
	defer conn.Close()
	c.must(conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the read has ended with %v", err)
	}
}
