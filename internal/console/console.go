// Package console serves the web console: the same pages for the whole cluster, on every namenode and resource manager.
//
// It is a front door. Each request acts as its caller, through package client and the operators' services,
// so every rule and permission check stays in the daemons, and any member answers for the leader.
//
// A page is a function that returns a [ui.Page], with a template in pages/. A change is a function that returns an outcome,
// which the browser shows in the dialog that asked for it. Either may fail with an error, which failure.go explains.
package console

import (
	"context"
	"embed"
	"net/http"
	"path"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/ha"
	"github.com/gdfs/gdfs/internal/web"
)

//go:embed pages
var pages embed.FS

// Config says which cluster a console shows, and where.
type Config struct {
	Settings        conf.Settings
	Credential      *auth.Credential // its daemon's
	Daemon, Address string           // that serves it, as in "Namenode" and its service address
	Opening         string           // the page that / leads to
	View            View             // may be nil
}

// Console is the entry of a web port.
type Console struct {
	Config
	mux         *http.ServeMux
	fileSystems *web.Clients[*client.FS]
	operator    *admin.Console
	namenodes   *ha.Client
	noStorage   error         // why the last two are unusable
	unpacking   chan struct{} // holds one for each file that is being decoded

	ctx    context.Context // ends with Close
	cancel context.CancelFunc
}

// New adds the console's pages to mux. Requests must reach mux through the console, which the caller must Close.
func New(config Config, mux *http.ServeMux) *Console {
	c := &Console{Config: config, mux: mux, unpacking: make(chan struct{}, maxUnpacking)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.fileSystems = web.NewClients(func(user string) (*client.FS, error) {
		return client.NewFS(client.Config{Settings: config.Settings, Credential: config.Credential, User: user})
	})
	// A resource manager runs without a file system, so this fails only the pages that need one.
	if c.namenodes, c.noStorage = ha.NewWith(config.Credential, config.Settings); c.noStorage == nil {
		if c.operator, c.noStorage = admin.DialWith(config.Credential, config.Settings, nil, nil); c.noStorage != nil {
			c.namenodes.Close()
		}
	}
	ui.ServeStatic(mux)
	c.route()
	return c
}

func (c *Console) route() {
	c.mux.Handle("GET /{$}", http.RedirectHandler(c.Opening, http.StatusFound))
	c.mux.HandleFunc("HEAD /{$}", func(http.ResponseWriter, *http.Request) {}) // asks only whether the daemon lives
	c.change("/user", switchUser)

	c.page("/overview", ui.Overview, showOverview)
	c.page("/datanodes", ui.Datanodes, storage(showDatanodes))
	c.page("/damage", ui.Overview, storage(showDamage))
	c.page("/files/{path...}", ui.Files, browse)
	c.change("/files/{path...}", changeFiles)

	c.routeScheduler()
	c.routeHadoop()
}

// Close ends the requests that still run, and waits for them. Close their connections first.
func (c *Console) Close() {
	c.cancel()
	c.fileSystems.Close()
	if c.noStorage == nil {
		c.operator.Close()
		c.namenodes.Close()
	}
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(path.Clean(r.URL.Path)+"/", ui.Files.Path) {
		// The mux would redirect //a%20b to /a%2520b, which is another file.
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = ui.Files.Path+strings.TrimPrefix(path.Clean(r.URL.Path)[len("/files"):], "/"), ""
	}
	if _, pattern := c.mux.Handler(r); pattern == "" && strings.Contains(r.Header.Get("Accept"), "text/html") {
		c.servePage(w, r, ui.Section{}, func(*request) (ui.Page, error) {
			return ui.Page{}, explained{fault.NotExist, ui.Notice{
				Detail: "The console has no page at " + r.URL.Path + ".", Link: ui.Link{Text: "Go to the overview", URL: ui.Overview.Path},
			}}
		})
		return
	}
	c.mux.ServeHTTP(w, r)
}
