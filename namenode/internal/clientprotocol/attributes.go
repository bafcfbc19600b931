package clientprotocol

import (
	"math"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

func (c call) set(path string, attributes *fspb.SetAttributesRequest) (*hadooppb.Empty, error) {
	attributes.Path = clean(path)
	return c.do(&fspb.Call{Request: &fspb.Call_SetAttributes{SetAttributes: attributes}})
}

// unless returns nil for the value by which a request leaves an attribute as it is.
func unless(unchanged int64, value *int64) *int64 {
	if *value == unchanged {
		return nil
	}
	return value
}

func (c call) setPermission(r *hadooppb.SetPermissionRequest) (*hadooppb.Empty, error) {
	return c.set(r.GetPath(), &fspb.SetAttributesRequest{Mode: new(modeOf(r.Permission))})
}

func (c call) setOwner(r *hadooppb.SetOwnerRequest) (*hadooppb.Empty, error) {
	return c.set(r.GetPath(), &fspb.SetAttributesRequest{Owner: r.GetOwner(), Group: r.GetGroup()})
}

func (c call) setReplication(r *hadooppb.SetReplicationRequest) (*hadooppb.Verdict, error) {
	_, err := c.set(r.GetPath(), &fspb.SetAttributesRequest{Replication: r.Replication})
	return verdict(err, fault.NotExist, fault.NotDirectory, fault.IsDirectory)
}

func (c call) setTimes(r *hadooppb.SetTimesRequest) (*hadooppb.Empty, error) {
	return c.set(r.GetPath(), &fspb.SetAttributesRequest{ModifiedMs: unless(none, r.ModifiedMs), AccessedMs: unless(none, r.AccessedMs)})
}

func (c call) setQuota(r *hadooppb.SetQuotaRequest) (*hadooppb.Empty, error) {
	if r.Medium != nil {
		return nil, fault.Unsupported.Errorf("gdfs has no quotas by storage type")
	}
	return c.set(r.GetPath(), &fspb.SetAttributesRequest{NameQuota: unless(math.MaxInt64, r.NameQuota), SpaceQuota: unless(math.MaxInt64, r.SpaceQuota)})
}
