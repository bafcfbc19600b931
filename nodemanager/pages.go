package nodemanager

import (
	"cmp"
	"embed"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

//go:embed pages.html
var pagesHTML embed.FS

var pageTemplate = ui.Parse(pagesHTML, "pages.html")

// mostTails bounds the page of a container that has made many logs.
const mostTails = 20

func (m *manager) registerPages(mux *http.ServeMux) {
	ui.ServeStatic(mux)
	mux.HandleFunc("GET /{$}", m.showNode)
	for _, hadoops := range []string{"/node", "/node/{$}", "/node/node", "/node/allApplications", "/node/allContainers"} {
		mux.Handle("GET "+hadoops, http.RedirectHandler("/", http.StatusFound))
	}
	mux.HandleFunc("GET "+yarn.LogsPath+"{container}", m.showLogs)
	mux.HandleFunc("GET "+yarn.LogsPath+"{container}/{log...}", m.showLogs)
}

// pageData is what only this node knows: its processes, or one container's logs.
type pageData struct {
	Address, Trouble string
	Processes        []Process
	Container        string
	Logs             []logEnd
	InConsole        string // a URL
	Gone             bool   // the container has no logs here
}

type logEnd struct {
	*yarnpb.LogFile
	End string
}

func (pageData) LogURL(container, name string) string {
	return (&url.URL{Path: path.Join(yarn.LogsPath, container, name)}).String()
}

// writePage needs no resource manager, but leads to one's console.
func (m *manager) writePage(w http.ResponseWriter, data pageData, inConsole string) {
	frame := ui.Frame{Section: ui.Nodes, Daemon: "Node manager " + m.self.Address}
	if managers, err := conf.ManagerMembers(m.Settings); err == nil {
		frame.Console = conf.WebURL(m.Settings, cmp.Or(managers[0].Web, conf.ManagerWebAddress.Get(m.Settings)))
	}
	data.InConsole = frame.Console + inConsole
	page := ui.Page{Template: pageTemplate, Data: data, Title: cmp.Or(data.Container, frame.Daemon), Live: data.Container == "", Frame: frame}
	if data.Gone {
		page.Status = http.StatusNotFound
	}
	page.Write(w)
}

func (m *manager) showNode(w http.ResponseWriter, _ *http.Request) {
	m.writePage(w, pageData{Address: m.self.Address, Trouble: *m.health.trouble.Load(), Processes: Processes(m.Dir)}, ui.NodeURL(m.self.Address))
}

// showLogs answers CONTAINER and CONTAINER/FILE, and Hadoop's CONTAINER/USER and CONTAINER/USER/FILE for any user.
func (m *manager) showLogs(w http.ResponseWriter, r *http.Request) {
	d, err := m.logsOf(r.PathValue("container"))
	if err == nil {
		_, err = os.Stat(string(d))
	}
	if err != nil {
		m.writePage(w, pageData{Container: r.PathValue("container"), Gone: true}, ui.LogURL(r.PathValue("container")))
		return
	}
	if err := d.admit(yarn.CallerOf(r.Context(), m)); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	name := strings.TrimSuffix(r.PathValue("log"), "/")
	_, afterUser, hasUser := strings.Cut(name, "/")
	file, info, err := d.open(name)
	if err != nil && hasUser {
		file, info, err = d.open(afterUser)
	}
	switch {
	case err == nil:
		defer file.Close()
		serveLog(w, r, io.NewSectionReader(file, 0, info.Size()))
	case hasUser:
		http.Error(w, err.Error(), http.StatusNotFound)
	default:
		m.showEnds(w, d)
	}
}

// serveLog takes start and end as Hadoop does: in bytes, and from the end if they are negative.
func serveLog(w http.ResponseWriter, r *http.Request, log *io.SectionReader) {
	bounds := []int64{0, log.Size()}
	for i, parameter := range []string{"start", "end"} {
		if text := r.URL.Query().Get(parameter); text != "" {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				http.Error(w, parameter+" must be a number of bytes", http.StatusBadRequest)
				return
			}
			if n < 0 {
				n += log.Size()
			}
			bounds[i] = min(max(0, n), log.Size())
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(log, bounds[0], max(0, bounds[1]-bounds[0])))
}

func (m *manager) showEnds(w http.ResponseWriter, d logDir) {
	data, tails := pageData{Container: d.container()}, 0
	for _, file := range d.list().files {
		log := logEnd{LogFile: file}
		if file.Length > 0 && tails < mostTails {
			log.End, tails = d.tail(file.Name), tails+1
		}
		data.Logs = append(data.Logs, log)
	}
	m.writePage(w, data, ui.LogURL(d.container()))
}
