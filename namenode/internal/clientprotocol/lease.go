package clientprotocol

import (
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

func (c call) renewLease(*hadooppb.RenewRequest) (*hadooppb.Empty, error) {
	return c.do(&fspb.Call{Request: &fspb.Call_Renew{Renew: &fspb.RenewRequest{}}})
}

// recoverLease answers whether the file is closed now.
func (c call) recoverLease(r *hadooppb.PathRequest) (*hadooppb.Verdict, error) {
	reply, err := c.serve(&fspb.Call{Request: &fspb.Call_Recover{Recover: &fspb.RecoverRequest{Path: clean(r.GetPath())}}})
	return &hadooppb.Verdict{Result: new(!reply.GetStatus().GetOpen())}, err
}

func (c call) isFileClosed(r *hadooppb.PathRequest) (*hadooppb.Verdict, error) {
	status, err := c.statFile(r.GetPath())
	return &hadooppb.Verdict{Result: new(!status.GetOpen())}, err
}
