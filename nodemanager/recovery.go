package nodemanager

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
)

const (
	appsDir        = "apps"
	attendanceFile = "attendance"
)

// forgetLastBoot empties the directories if the host has started since they were written, since nothing in them is synced.
func (m *manager) forgetLastBoot() error {
	attendance := filepath.Join(m.Dir, attendanceFile)
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	written, _ := os.ReadFile(attendance)
	var err error
	for _, name := range []string{recordsDir, appsDir} {
		if !bytes.Equal(boot, written) {
			err = errors.Join(err, removeTree(filepath.Join(m.Dir, name)))
		}
		err = errors.Join(err, os.MkdirAll(filepath.Join(m.Dir, name), 0o700))
	}
	if err != nil || bytes.Equal(boot, written) {
		return err
	}
	return os.WriteFile(attendance, boot, 0o600)
}

// latestSettings lets containers know of the masters that have joined since the node manager started.
func (m *manager) latestSettings() (conf.Settings, error) {
	m.publishing.Lock()
	defer m.publishing.Unlock()
	latest := m.Latest()
	if maps.Equal(latest, *m.published.Load()) {
		return latest, nil
	}
	return latest, m.publishSettings(latest)
}

// publishSettings never leaves running containers without them.
func (m *manager) publishSettings(settings conf.Settings) error {
	if m.Credential != nil { // each application gets its own
		m.published.Store(&settings)
		return nil
	}
	dir := filepath.Join(m.Dir, "conf")
	old, err := conf.ReadDir(dir)
	if err != nil {
		err = os.RemoveAll(dir)
	}
	maps.DeleteFunc(old, func(name, _ string) bool { _, kept := settings[name]; return kept })
	if err := errors.Join(err, os.MkdirAll(dir, 0o700), conf.RemoveFromDir(dir, slices.Collect(maps.Keys(old))...)); err != nil {
		return err
	}
	if err := conf.UpdateDir(dir, settings); err != nil {
		return err
	}
	m.published.Store(&settings)
	return nil
}

// takeOver goes on with what an earlier node manager has left. It returns once all exits so far are known, so that the
// resource manager is not told of a container as running which has ended.
func (m *manager) takeOver() {
	var settling []*container
	var adopted int
	m.mu.Lock()
	for _, r := range recordsIn(m.Dir) {
		request, app := r.request(), m.applicationOf(r.container())
		if request == nil || app == nil {
			continue
		}
		m.beginServices(app, r.container(), request.Launch)
		kept, state := r.Kept(), r.State()
		if kept {
			app.equipment.hold(request.Grant.Container)
		}
		c := &container{Container: request.Grant.Container, app: app, launch: request.Launch, record: r, verdict: r.exit(), inherited: true}
		switch {
		case c.verdict != nil && !kept && (state.End != "" || state.Keeper == 0):
			app.exits[c.Id] = c.verdict
			_ = removeTree(c.workDir()) // what is left goes with the application
			continue
		case c.verdict != nil || state.End != "":
		case c.Node != m.self.Address:
			m.decide(c, aborted(c.Id, "its node manager has come back at another address"))
		case !kept && state.Keeper == 0 && r.age() > m.expiry: // it may have been replaced by now
			m.decide(c, aborted(c.Id, "its node manager was away before it could start"))
		}
		if m.supervise(c); c.verdict != nil {
			c.cancel(nil)
		}
		if state.End != "" || !kept && state.Keeper != 0 {
			settling = append(settling, c)
		} else {
			adopted++
		}
	}
	m.removeStrays()
	applications := len(m.apps)
	m.mu.Unlock()
	for _, c := range settling {
		<-c.done
	}
	if applications > 0 {
		m.Log.Info("has taken over", "applications", applications, "running", adopted, "ended_meanwhile", len(settling))
	}
}

// age is how long ago the container was accepted.
func (r record) age() time.Duration {
	info, err := os.Stat(r.Path(startFile))
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// removeStrays removes the files of applications that have no record, and whose end would never be ordered.
func (m *manager) removeStrays() {
	for _, name := range []string{appsDir, recordsDir} {
		entries, _ := os.ReadDir(filepath.Join(m.Dir, name))
		for _, entry := range entries {
			if id, err := yarn.ParseApplication(entry.Name()); err != nil || m.apps[id] == nil {
				_ = removeTree(filepath.Join(m.Dir, name, entry.Name())) // the next start tries again
			}
		}
	}
}
