// Package client reaches a gdfs cluster: its file system, through [FS], and its applications, through [Applications].
//
// Names are slash-separated bytes. One that does not start with a slash is relative to the root.
// Only [FS.Open], which is there for io/fs, insists on that form.
// Errors are [*io/fs.PathError] values that match [io/fs.ErrNotExist] and its like with [errors.Is].
// With fs.defaultFS set to an Apache HDFS, files are read and written there.
// Calls ride through the restart of a namenode and the election of a new leader, and a repeated change happens once.
package client

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Errors that io/fs has no name for. Test for them with errors.Is.
var (
	ErrNotDirectory   error = fault.NotDirectory
	ErrIsDirectory    error = fault.IsDirectory
	ErrNotEmpty       error = fault.NotEmpty
	ErrBusy           error = fault.Busy // the file is being written
	ErrNameQuota      error = fault.NameQuota
	ErrSpaceQuota     error = fault.SpaceQuota
	ErrCorrupt        error = fault.Corrupt     // no replica has sound bytes there
	ErrUnavailable    error = fault.Unavailable // no daemon answered in time; a change may or may not have happened
	ErrOutcomeUnknown error = fault.Forgotten   // the answer to a change was lost for so long that the namenodes have forgotten it
)

// Config says which cluster to reach, and as whom. The zero value is right for the cluster that `gdfs start` runs.
type Config struct {
	// Settings win over those in $GDFS_HOME/conf, as -D does.
	Settings map[string]string
	// User defaults to $HADOOP_USER_NAME, or else the name in a user's credential, or else the account's.
	User string
	// Patient makes the first call, too, wait for a cluster that is down. Otherwise that fails at once.
	Patient bool
	// Waiting, if set, is told why when a call, a read or a write has found no daemon to serve it for some seconds.
	Waiting func(reason string)
	// Credential is for the clients inside gdfs's daemons. Others name a file, in the setting gdfs.credential.
	Credential *auth.Credential
}

// identity is a Config, completed from the settings.
type identity struct {
	settings   conf.Settings
	credential *auth.Credential
	user       string
}

func (c Config) resolve() (id identity, err error) {
	if id.settings, err = conf.LoadWith(c.Settings); err == nil {
		id.credential, err = c.Credential.OrLoad(id.settings)
	}
	id.user = cmp.Or(c.User, id.credential.User())
	return id, err
}

// FS is a cluster's file system. It is safe for concurrent use, and concurrent calls share round trips.
type FS struct {
	*connection
	ctx context.Context
}

type connection struct {
	settings  conf.Settings
	calls     *calls
	dialer    transfer.Dialer
	failed    transfer.Shunned // datanodes that have failed a write
	explainer explainer
}

var _ interface {
	fs.StatFS
	fs.ReadDirFS
} = (*FS)(nil)

// NewFS returns a file system that connects when it is first used.
func NewFS(config Config) (*FS, error) {
	id, err := config.resolve()
	if err != nil {
		return nil, err
	}
	calls, err := newCalls(id, config)
	if err != nil {
		return nil, err
	}
	c := &connection{settings: id.settings, calls: calls, dialer: transfer.Dialer{Credential: id.credential}, explainer: explainer{tell: config.Waiting}}
	c.dialer.DropReads, c.dialer.DropWrites = conf.DropBehindReads.Get(id.settings), conf.DropBehindWrites.Get(id.settings)
	return &FS{c, context.Background()}, nil
}

// WithContext returns the same file system, but its calls, and the files that it opens, give up when ctx ends.
func (f *FS) WithContext(ctx context.Context) *FS { return &FS{f.connection, ctx} }

// Close ends the connection, also for the results of WithContext. Files that are still being written are given up.
func (f *FS) Close() error {
	f.calls.close()
	f.dialer.Close()
	return nil
}

// User returns the name under which the calls are made.
func (f *FS) User() string { return f.calls.user }

// URI returns the file system's name, such as hdfs://127.0.0.1:9000.
func (f *FS) URI() string { return "hdfs://" + conf.DefaultFS.Get(f.settings) }

func absolute(name string) string { return path.Clean("/" + name) }

func (f *FS) call(op, name string, call *fspb.Call) (*fspb.Reply, error) {
	if name == "" { // as in os, so that an unset variable does not stand for the root
		return nil, pathError(op, name, fault.NotExist)
	}
	reply, err := f.calls.do(f.ctx, call)
	return reply, pathError(op, name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// Stat describes a file or directory. The result is a [*FileInfo].
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	info, err := f.Info(name)
	if err != nil {
		return nil, err
	}
	return info, nil
}

// Info is Stat with the concrete type.
func (f *FS) Info(name string) (*FileInfo, error) {
	reply, err := f.call("stat", name, &fspb.Call{Request: &fspb.Call_Stat{Stat: &fspb.StatRequest{Path: absolute(name)}}})
	if err != nil {
		return nil, err
	}
	return &FileInfo{reply.Status}, nil
}

// List yields the entries of a directory in byte order, fetching them a page at a time. An error ends it.
// No name is "." or "..", or has a slash.
func (f *FS) List(name string) iter.Seq2[*FileInfo, error] { return f.ListAfter(name, "") }

// ListAfter is List from the first entry whose name sorts after the given one, which need not exist.
func (f *FS) ListAfter(name, after string) iter.Seq2[*FileInfo, error] {
	return func(yield func(*FileInfo, error) bool) {
		for after, more := after, true; more; {
			reply, err := f.call("readdir", name, &fspb.Call{Request: &fspb.Call_List{List: &fspb.ListRequest{Path: absolute(name), After: after}}})
			if err == nil {
				err = pathError("readdir", name, checkPage(reply, after))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, entry := range reply.Entries {
				if after = entry.Name; !yield(&FileInfo{entry}, nil) {
					return
				}
			}
			more = reply.More
		}
	}
}

// checkPage lets callers join listed names to paths, local ones too, whoever the namenode is.
func checkPage(page *fspb.Reply, after string) error {
	last := after
	for _, entry := range page.Entries {
		if last = entry.Name; last == "" || last == "." || last == ".." || strings.ContainsAny(last, "/\x00") {
			return fault.Invalid.Errorf("the namenode lists the name %q, which would lead out of the directory", last)
		}
	}
	if page.More && last == after {
		return fault.Invalid.Errorf("the namenode's listing does not get past %q", after)
	}
	return nil
}

// ReadDir returns all entries of a directory in byte order.
func (f *FS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	for info, err := range f.List(name) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, nil
}

// Mkdir creates a directory, with perm less the umask of the settings.
func (f *FS) Mkdir(name string, perm fs.FileMode) error { return f.mkdir(name, perm, false) }

// MkdirAll also creates missing parents, and accepts a directory that exists.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error { return f.mkdir(name, perm, true) }

func (f *FS) mkdir(name string, perm fs.FileMode, parents bool) error {
	request := &fspb.MkdirRequest{Path: absolute(name), Mode: wireMode(perm &^ conf.Umask.Get(f.settings)), Parents: parents}
	_, err := f.call("mkdir", name, &fspb.Call{Request: &fspb.Call_Mkdir{Mkdir: request}})
	return err
}

// Remove deletes a file or an empty directory.
func (f *FS) Remove(name string) error { return f.remove(name, false) }

// RemoveAll deletes a whole tree, atomically. As with os.RemoveAll, a missing name is no error.
func (f *FS) RemoveAll(name string) error {
	if err := f.remove(name, true); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *FS) remove(name string, recursive bool) error {
	_, err := f.call("remove", name, &fspb.Call{Request: &fspb.Call_Delete{Delete: &fspb.DeleteRequest{Path: absolute(name), Recursive: recursive}}})
	return err
}

// Rename gives a file or directory a new name, atomically. It replaces a file, or an empty directory, of that name.
func (f *FS) Rename(oldName, newName string) error { return f.rename(oldName, newName, true) }

// RenameNew is Rename, but fails with fs.ErrExist if the new name is taken.
func (f *FS) RenameNew(oldName, newName string) error { return f.rename(oldName, newName, false) }

func (f *FS) rename(oldName, newName string, replace bool) error {
	request := &fspb.RenameRequest{Source: absolute(oldName), Target: absolute(newName), Replace: replace}
	_, err := f.call("rename", oldName, &fspb.Call{Request: &fspb.Call_Rename{Rename: request}})
	return err
}

// Truncate shortens a file that is not being written.
func (f *FS) Truncate(name string, size int64) error {
	_, err := f.call("truncate", name, &fspb.Call{Request: &fspb.Call_Truncate{Truncate: &fspb.TruncateRequest{Path: absolute(name), Length: size}}})
	return err
}

// Concat moves the contents of files to the end of another in their directory, and deletes them. It is atomic, and copies no data.
func (f *FS) Concat(target string, sources ...string) error {
	request := &fspb.ConcatRequest{Target: absolute(target)}
	for _, source := range sources {
		request.Sources = append(request.Sources, absolute(source))
	}
	_, err := f.call("concat", target, &fspb.Call{Request: &fspb.Call_Concat{Concat: request}})
	return err
}

// Recover takes a file from its writer, if it has one, and closes it with all that was flushed.
// It fails with ErrBusy if the datanodes of its last block are down; the namenode then goes on trying.
func (f *FS) Recover(name string) error {
	reply, err := f.call("recover", name, &fspb.Call{Request: &fspb.Call_Recover{Recover: &fspb.RecoverRequest{Path: absolute(name)}}})
	if err == nil && reply.Status.Open {
		return pathError("recover", name, fault.Busy.Errorf("no datanode that is up has its last block; it is closed when one returns"))
	}
	return err
}
