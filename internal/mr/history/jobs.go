package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/chronicle"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Job is what is known of a job, in Go or in Java.
type Job struct {
	// Report is the application's. Once the resource manager has forgotten that, it has what the history file tells.
	Report *yarnpb.Report
	// Status is nil before the first report of a Go job's master, and until a Java job has ended and left a history file.
	Status *mrpb.JobStatus

	// The rest is for Java jobs alone.
	Unread       error // why the history file could not be read
	SettingsFile string
	file         string
	confirmed    bool             // the resource manager has said whose job it is
	tasks        map[string]*task // by id
	attempts     []attempt        // those that have ended, in that order
	entries      []*chronicle.Entry
}

type task struct {
	state                 yarnpb.State
	winner                string
	startedMs, finishedMs int64
}

type attempt struct {
	id, cause, nodeURL string
	state              yarnpb.State
	runMs              int64
}

// Reader finds jobs.
type Reader struct {
	Applications *client.Applications
	Files        client.Config // for history files, and so used for Java jobs alone
}

// files is the file system, for one visit.
type files struct {
	*client.FS
	settings conf.Settings
}

func (r Reader) visit(ctx context.Context, do func(files) error) error {
	settings, err := conf.LoadWith(r.Files.Settings)
	if err != nil {
		return err
	}
	fsys, err := client.NewFS(r.Files)
	if err != nil {
		return err
	}
	defer fsys.Close()
	return do(files{fsys.WithContext(ctx), settings})
}

// Job returns the job of an application, or an error that is fs.ErrNotExist.
func (r Reader) Job(ctx context.Context, application string) (*Job, error) {
	var recorded *Job
	report, err := r.Applications.Report(ctx, application)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		unread := r.visit(ctx, func(f files) (err error) {
			asker := f.User()
			if p := auth.PeerOf(ctx); p.Role == auth.User { // for whom a daemon reads
				asker = p.Name
			}
			recorded, err = f.search(application, asker)
			return err
		})
		if recorded != nil {
			return recorded, nil
		} else if unread != nil {
			err = fmt.Errorf("%w, and no history of it can be read: %w", err, unread)
		}
		return nil, err
	case err != nil:
		return nil, err
	case report.Type != mr.ApplicationType:
		return nil, fault.Invalid.Errorf("%s is of the type %q, and no job; see `gyarn application -status %[1]s`", application, report.Type)
	}
	if report.FinishedMs == 0 || report.Registration == nil { // only Java's masters register
		return &Job{Report: report, Status: Decode(report.Status.GetDetail())}, nil
	}
	err = r.visit(ctx, func(f files) error {
		dir, err := f.Info(path.Join(conf.HistoryDir(f.settings), report.User))
		if err == nil {
			recorded, err = f.read(dir, application)
		}
		return unlessMissing(err)
	})
	if recorded == nil {
		return &Job{Report: report, Unread: err}, nil
	}
	recorded.Report, recorded.confirmed = report, true // its verdict came last
	return recorded, nil
}

// search looks in the directory of each user that the reader may read. Any user can write a history under any job's id,
// so where several have, each gets their own and nobody else gets any.
func (f files) search(application, asker string) (*Job, error) {
	found, unread := map[string]*Job{}, error(nil)
	for dir, err := range f.List(conf.HistoryDir(f.settings)) {
		if err != nil {
			return nil, unlessMissing(err)
		}
		switch job, err := f.read(dir, application); {
		case job != nil:
			found[dir.Name()] = job
		case !errors.Is(err, fs.ErrPermission):
			unread = cmp.Or(unread, err)
		}
	}
	users := slices.Sorted(maps.Keys(found))
	if len(users) == 1 {
		asker = users[0]
	}
	if job := found[asker]; job != nil {
		return job, nil
	} else if len(users) > 1 {
		return nil, fault.Invalid.Errorf("each of the users %s has a history of it; ask as the one whose job it was", strings.Join(users, ", "))
	}
	return nil, unread
}

// read returns nil if a user's directory has no history file of that application. Its name is the job's id, a dash, and a summary.
// It counts only if that user owns both the directory and the file, and is the job's user.
func (f files) read(home *client.FileInfo, application string) (*Job, error) {
	user := home.Name()
	if !home.IsDir() || home.Owner() != user {
		return nil, nil
	}
	dir, prefix := path.Join(conf.HistoryDir(f.settings), user), mr.JobOf(application)+"-"
	var latest *client.FileInfo // each master may leave one
	for entry, err := range f.ListAfter(dir, prefix) {
		if err != nil {
			return nil, unlessMissing(err)
		}
		if !strings.HasPrefix(entry.Name(), prefix) {
			break
		}
		if strings.HasSuffix(entry.Name(), ".jhist") && entry.Owner() == user && (latest == nil || entry.ModTime().After(latest.ModTime())) {
			latest = entry
		}
	}
	if latest == nil {
		return nil, nil
	}
	name := path.Join(dir, latest.Name())
	file, err := f.OpenFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	job, err := parse(file)
	if err == nil && job.Report.User != user {
		err = fault.Invalid.Errorf("it belongs to %q, and tells of a job of %q", user, job.Report.User)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	job.Report.Application, job.file = application, f.URI()+name
	job.SettingsFile = f.URI() + path.Join(dir, mr.JobOf(application)+"_conf.xml")
	return job, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
