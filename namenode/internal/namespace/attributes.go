package namespace

import (
	"cmp"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func (t Tree) setAttributes(r *fspb.SetAttributesRequest, result *fspb.Result) error {
	at, err := t.find(r.Path)
	if err != nil {
		return err
	}
	n := at.node
	if err := t.maySet(r, n); err != nil {
		return err
	}
	if r.NameQuota != nil || r.SpaceQuota != nil {
		sums := t.sums(n.id)
		sums.nameQuota, sums.spaceQuota = *cmp.Or(r.NameQuota, &sums.nameQuota), *cmp.Or(r.SpaceQuota, &sums.spaceQuota)
		t.saveSums(n.id, sums)
	}
	switch {
	case n.Directory && (r.Mode != nil || r.Owner != "" || r.Group != ""):
		t.revise(n)
	case !n.Directory && r.Owner != "" && at.dir.Mode&sticky != 0:
		t.revise(at.dir)
	}
	if r.Replication != nil {
		result.Resized = n.id
	}
	return t.update(n, func() error {
		n.Owner, n.Group = cmp.Or(r.Owner, n.Owner), cmp.Or(r.Group, n.Group)
		n.Mode, n.Replication = *cmp.Or(r.Mode, &n.Mode), *cmp.Or(r.Replication, &n.Replication)
		n.ModifiedMs, n.AccessedMs = *cmp.Or(r.ModifiedMs, &n.ModifiedMs), *cmp.Or(r.AccessedMs, &n.AccessedMs)
		return nil
	})
}

func (t Tree) maySet(r *fspb.SetAttributesRequest, n *inode) error {
	user, quota := t.caller.GetUser(), r.NameQuota != nil || r.SpaceQuota != nil
	switch {
	case r.Replication != nil && n.Directory:
		return fault.IsDirectory
	case quota && !n.Directory:
		return fault.NotDirectory
	case t.caller.GetSuperuser():
		return nil
	case quota:
		return RequireSuperuser(t.caller)
	case (r.Mode != nil || r.Owner != "" || r.Group != "") && !t.owns(n):
		return fault.Permission.Errorf("Permission denied. user=%s is not the owner of inode=%s", user, r.Path)
	case r.Owner != "" && r.Owner != user:
		return fault.Permission.Errorf("User %s is not a super user (non-super user cannot change owner).", r.Owner)
	case r.Group != "" && r.Group != n.Group && !slices.Contains(t.caller.GetGroups(), r.Group):
		return fault.Permission.Errorf("User %s does not belong to %s", user, r.Group)
	case r.Replication != nil || !t.owns(n):
		return t.require(n, write)
	}
	return nil
}
