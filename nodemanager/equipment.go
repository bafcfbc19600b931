package nodemanager

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/nodemanager/internal/sandbox"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// renewalInterval is how soon containers' credentials are renewed when that is due, or when the node's has been.
const renewalInterval = time.Second

// equipment is the state of what an application's containers find on a node: their shared directory, and in a secured cluster
// their settings and credential.
type equipment struct {
	mu       sync.Mutex
	holder   *yarnpb.Container // any of the application's; nil before the first and after its end
	settings *conf.Settings    // the node's, when theirs were made
	issuer   string            // the serial of the node's credential, when that made theirs
	due      time.Time         // when theirs is renewed
}

// isFresh reports whether the containers' credential needs no renewal. The caller holds the lock.
func (e *equipment) isFresh(issuer string) bool {
	return e.issuer == issuer && time.Now().Before(e.due)
}

func (a *application) sharedDir() string { return filepath.Join(a.dir, "shared") }

// settingsDir is where an application's containers find their settings.
func (m *manager) settingsDir(app *application) string {
	if m.Credential == nil {
		return filepath.Join(m.Dir, "conf")
	}
	return filepath.Join(app.dir, "conf")
}

// equip makes what is missing. No container can write to the application's directory itself, so its paths can be trusted.
func (m *manager) equip(c *container, account *sandbox.Account) error {
	e := &c.app.equipment
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(c.app.dir), 0o700), makePassable(c.app.dir), os.MkdirAll(c.app.sharedDir(), 0o700)); err != nil {
		return err
	}
	if account != nil {
		if err := os.Lchown(c.app.sharedDir(), account.UID, account.GID); err != nil {
			return err
		}
	}
	if m.Credential == nil {
		return nil
	}
	if latest := m.published.Load(); e.settings != latest {
		if err := m.publishOwnSettings(c.app, *latest); err != nil {
			return err
		}
		e.settings = latest
	}
	e.holder = c.Container
	return m.issue(c.app, account)
}

// makePassable makes a directory that any account may read, whatever the umask. Those above it keep the host's accounts out.
func makePassable(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func (m *manager) credentialPath(app *application) string {
	return filepath.Join(m.settingsDir(app), "credential.pem")
}

// nodesOwn matches the keys of secrets, and of the daemons' paths.
var nodesOwn = regexp.MustCompile(`(?i)password|secret|credential|keytab|keystore|\.key$|^dfs\.(.*\.dir|hosts.*)$|\.script\.|-paths?$`)

func (m *manager) publishOwnSettings(app *application, nodes conf.Settings) error {
	settings := nodes.With(nil)
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return nodesOwn.MatchString(name) || slices.Contains(conf.DirectoryKeys, name)
	})
	settings[conf.Credential.Name], settings[conf.ShortCircuit.Name] = m.credentialPath(app), "false"
	dir := m.settingsDir(app)
	if err := cmp.Or(makePassable(dir), conf.UpdateDir(dir, settings)); err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".xml") {
			err = errors.Join(err, os.Chmod(filepath.Join(dir, file.Name()), 0o644))
		}
	}
	return err
}

// issue gives an application a credential, unless it has a fresh one from the node's present one. The caller holds its equipment's lock.
func (m *manager) issue(app *application, account *sandbox.Account) error {
	e, issuer := &app.equipment, m.Credential.Self().Serials[0]
	if e.isFresh(issuer) {
		return nil
	}
	now := time.Now().Round(0) // it ends by the date, also if the host sleeps
	lifetime := max(conf.ContainerCredentialLifetime.Get(m.Settings), 4*renewalInterval)
	file, err := m.Credential.IssueContainer(yarn.Submitter(e.holder.User, e.holder), app.id.String(), now.Add(lifetime))
	if err != nil {
		return err
	}
	path := m.credentialPath(app)
	if err := cmp.Or(os.WriteFile(path+".new", file, 0o600), handOver(path+".new", account)); err != nil {
		return err
	}
	if err = os.Rename(path+".new", path); err == nil {
		e.issuer, e.due = issuer, now.Add(lifetime/4)
	}
	return err
}

// renewCredentials keeps running containers' credentials from ending, by their term or with a node's that has been replaced.
func (m *manager) renewCredentials(ctx context.Context) error {
	for m.Credential != nil && wake.Sleep(ctx, renewalInterval) {
		m.mu.Lock()
		apps := slices.Collect(maps.Values(m.apps))
		m.mu.Unlock()
		for _, app := range apps {
			if err := m.renew(app); err != nil {
				m.Log.Warn("cannot renew the credential of an application's containers", "application", app.id, "error", err)
			}
		}
	}
	return nil
}

func (m *manager) renew(app *application) error {
	e := &app.equipment
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.holder == nil || e.isFresh(m.Credential.Self().Serials[0]) {
		return nil
	}
	account, err := m.confinement.accountOf(e.holder.User)
	if err != nil {
		return err
	}
	return m.issue(app, account)
}

// hold says for whom credentials are renewed: a container that has been taken over, or nil once its application has ended.
func (e *equipment) hold(c *yarnpb.Container) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.holder = c
}
