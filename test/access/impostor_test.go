package access

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/webhdfs"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// otherNode returns the settings of a node that is none of the cluster's daemons.
func otherNode(c *minicluster.Cluster) client.Config {
	path := c.Keep(c.Authority.IssueNode([]string{"gone"}, time.Now().Add(time.Hour)))
	return client.Config{Settings: c.Settings.With(conf.Settings{conf.Credential.Name: path})}
}

// awaitRevoked returns once the daemons refuse a credential.
func awaitRevoked(t *testing.T, credential *auth.Credential, daemons ...*minicluster.Daemon) {
	for _, d := range daemons {
		minicluster.Eventually(t, d.Service+" knows of the revocation", func() bool { return strings.Contains(fmt.Sprint(knock(t, credential, d)), "revoked") })
	}
}

// impostor stands at a master's address. Once it has a credential, it counts who takes it for a node and who does not.
type impostor struct {
	address          string
	credential       atomic.Pointer[auth.Credential]
	trusted, shunned atomic.Int32
}

func newImpostor(t *testing.T, host string) *impostor {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	i := &impostor{address: listener.Addr().String()}
	go func() {
		for raw, err := listener.Accept(); err == nil; raw, err = listener.Accept() {
			if credential := i.credential.Load(); credential != nil {
				conn, err := credential.Accept(t.Context(), raw)
				if err == nil {
					_, err = conn.Read(make([]byte, 1))
					conn.Close()
				}
				if err == nil {
					i.trusted.Add(1)
				} else {
					i.shunned.Add(1)
				}
			}
			raw.Close()
		}
	}()
	return i
}

func TestClientsInsideDaemonsShunARevokedMaster(t *testing.T) {
	size := oneOfEach
	size.Secured = true
	c := &scheduled{Cluster: minicluster.New(t, size, nil), t: t}
	manager, node := c.ResourceManagers[0], c.NodeManagers[0]
	thief := newImpostor(t, port.Host(manager.Service))
	misled := conf.DescribeNamenodes([]conf.Endpoints{{Service: thief.address, Web: thief.address}, c.Namenodes[0].Endpoints})
	manager.Overrides, node.Overrides = misled, misled
	c.Start()
	stolen := otherNode(c.Cluster)
	revoke(t, c.Cluster, stolen)
	awaitRevoked(t, credentialOf(t, stolen), manager, node)
	thief.credential.Store(credentialOf(t, stolen))

	c.alice = c.applications(c.As("alice"))
	operator := visitor(t, c.Cluster, c.Settings)
	for name, visit := range map[string]func(){
		"localization": func() {
			s := c.submission(c.alice, "true")
			s.Master.Files = []*yarnpb.LocalFile{{Name: "missing", Path: "/missing"}}
			c.await(s, yarnpb.State_FAILED)
		},
		"scratch": func() {
			s := c.submission(c.alice, "true")
			s.Scratch = "/scratch"
			c.await(s, yarnpb.State_FAILED)
		},
		"console": func() {
			operator.get("https://"+manager.Web+"/files/").is(200, "gdfs")
			operator.get("https://"+manager.Web+"/overview").is(200, "gdfs")
		},
		"WebHDFS": func() {
			own := credentialOf(t, c.ClientConfig(nil))
			own.SetRevoked([]auth.Revocation{{Serial: credentialOf(t, stolen).Describe().Serial}})
			server := webhdfs.NewServer(c.Settings.With(misled), own, nil)
			defer server.Close()
			request := httptest.NewRequestWithContext(auth.WithPeer(t.Context(), own.Self()), http.MethodGet, "/webhdfs/v1/?op=LISTSTATUS", nil)
			server.ServeHTTP(httptest.NewRecorder(), request)
		},
	} {
		before := thief.shunned.Load()
		visit()
		minicluster.Eventually(t, "it has been dialled", func() bool { return thief.shunned.Load() > before || thief.trusted.Load() > 0 })
		if thief.trusted.Load() > 0 {
			t.Fatalf("%s has spoken to the revoked node", name)
		}
	}
}
