package client

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/proto/fspb"
)

func (f *FS) setAttributes(op, name string, request *fspb.SetAttributesRequest) error {
	request.Path = absolute(name)
	_, err := f.call(op, name, &fspb.Call{Request: &fspb.Call_SetAttributes{SetAttributes: request}})
	return err
}

// Chmod sets the permission bits and the sticky bit.
func (f *FS) Chmod(name string, mode fs.FileMode) error {
	return f.setAttributes("chmod", name, &fspb.SetAttributesRequest{Mode: new(wireMode(mode))})
}

// Chown sets the owner, which only the superuser may, and the group. An empty one is left as it is.
func (f *FS) Chown(name, owner, group string) error {
	return f.setAttributes("chown", name, &fspb.SetAttributesRequest{Owner: owner, Group: group})
}

// Chtimes sets the access and modification times, to the millisecond. A zero one is left as it is.
func (f *FS) Chtimes(name string, accessed, modified time.Time) error {
	return f.setAttributes("chtimes", name, &fspb.SetAttributesRequest{AccessedMs: wireTime(accessed), ModifiedMs: wireTime(modified)})
}

func wireTime(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}

// SetReplication sets how many replicas a file's blocks should have. Those that are written already keep theirs.
func (f *FS) SetReplication(name string, replicas int) error {
	return f.setAttributes("setrep", name, &fspb.SetAttributesRequest{Replication: new(uint32(min(max(replicas, 0), 1<<16)))})
}

// NoQuota stands for the absence of a quota.
const NoQuota = -1

// SetNameQuota limits the files and directories in a tree, its top included. Only the superuser may.
func (f *FS) SetNameQuota(dir string, names int64) error {
	return f.setAttributes("setquota", dir, &fspb.SetAttributesRequest{NameQuota: &names})
}

// SetSpaceQuota limits the Space of a tree. Only the superuser may.
func (f *FS) SetSpaceQuota(dir string, bytes int64) error {
	return f.setAttributes("setquota", dir, &fspb.SetAttributesRequest{SpaceQuota: &bytes})
}

// Usage is the sum over a tree, its top included.
type Usage struct {
	Directories, Files, Bytes int64
	// Space is bytes times replication. A block that is being written counts as full.
	Space                 int64
	NameQuota, SpaceQuota int64
}

// Usage takes no longer for a large tree than for a file.
func (f *FS) Usage(name string) (Usage, error) {
	reply, err := f.call("du", name, &fspb.Call{Request: &fspb.Call_Summarize{Summarize: &fspb.SummarizeRequest{Path: absolute(name)}}})
	if err != nil {
		return Usage{}, err
	}
	u, none := reply.Usage, new(int64(NoQuota))
	return Usage{u.Directories, u.Files, u.Bytes, u.Space, *cmp.Or(u.NameQuota, none), *cmp.Or(u.SpaceQuota, none)}, nil
}

// ListedUsage spares the call of Usage where an entry tells as much: for a closed file, unless it is Apache's and so may be
// erasure-coded. The entry may be nil.
func (f *FS) ListedUsage(entry *FileInfo) (usage Usage, known bool) {
	if entry == nil || entry.IsDir() || entry.BeingWritten() || f.calls.isApache.Load() {
		return Usage{}, false
	}
	return Usage{Files: 1, Bytes: entry.Size(), Space: entry.Size() * int64(entry.Replication()), NameQuota: NoQuota, SpaceQuota: NoQuota}, true
}

// Space is the disks of the datanodes that are up, in bytes. Datanodes that share a disk each count it.
type Space struct{ Capacity, Used, Free int64 }

// Space says how full the file system is.
func (f *FS) Space() (Space, error) {
	reply, err := f.call("df", "/", &fspb.Call{Request: &fspb.Call_Space{Space: &fspb.SpaceRequest{}}})
	s := reply.GetSpace()
	return Space{s.GetCapacity(), s.GetUsed(), s.GetFree()}, err
}

// TrashInterval returns how long the file system wants removed files to be kept in a trash, or 0 for not at all.
// As in Hadoop, that is the namenode's fs.trash.interval, or else the client's. Remove itself never uses the trash.
func (f *FS) TrashInterval() (time.Duration, error) {
	reply, err := f.call("remove", "/", &fspb.Call{Request: &fspb.Call_Trash{Trash: &fspb.TrashRequest{}}})
	return time.Duration(cmp.Or(reply.GetTrashMinutes(), int64(conf.TrashMinutes.Get(f.settings)))) * time.Minute, err
}
