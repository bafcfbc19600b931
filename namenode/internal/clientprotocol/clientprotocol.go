// Package clientprotocol is the namenode's front door for Hadoop's clients.
//
// Each method translates a call of Hadoop's ClientProtocol to calls of the namenode, and holds no rule. It makes at most
// one change, under the id of Hadoop's call, and no read before it may keep a repeated call from reaching that change:
// only there is the first outcome found.
package clientprotocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// Name is the protocol's name in Java.
const Name = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// noHolder stands for the lease holder in the calls that name none.
const noHolder = "hadoop"

// Namenode is what lies behind the door.
type Namenode struct {
	Settings   conf.Settings
	Identify   func(peer auth.Peer, user, client string) (*fspb.Caller, error)
	Serve      func(context.Context, *fspb.Caller, replicated.CallID, *fspb.Call) (*fspb.Reply, error)
	Administer func(context.Context, *fspb.Caller, *fspb.AdminCall) (*fspb.AdminReply, error)
}

// door serves one connection.
type door struct {
	Namenode
	peer   hadooprpc.Peer
	caller *fspb.Caller
	quoted string // the user's name
	latest atomic.Pointer[holder]
}

// holder is the caller that a lease holder's name stands for.
type holder struct {
	name   string
	caller *fspb.Caller
}

// identify remembers the last holder, since most connections have but one, and looking up a user's groups costs more than a call.
func (d *door) identify(name string) (*fspb.Caller, error) {
	if latest := d.latest.Load(); latest != nil && latest.name == name {
		return latest.caller, nil
	}
	caller, err := d.Identify(d.peer.Proven, d.peer.User, name)
	if err == nil {
		d.latest.Store(&holder{name, caller})
	}
	return caller, err
}

// Service is a hadooprpc.Service.
func (n Namenode) Service(peer hadooprpc.Peer) (hadooprpc.Methods, error) {
	caller, err := n.Identify(peer.Proven, peer.User, noHolder)
	if err != nil {
		return nil, err
	}
	d := &door{Namenode: n, peer: peer, caller: caller, quoted: strconv.Quote(caller.User)}
	return hadooprpc.Methods{
		"getFileInfo":           handle(d, call.getFileInfo),
		"getFileLinkInfo":       handle(d, call.getFileInfo), // there are no links
		"getListing":            handle(d, call.getListing),
		"getBlockLocations":     handle(d, call.getBlockLocations),
		"getPreferredBlockSize": handle(d, call.getPreferredBlockSize),
		"getContentSummary":     handle(d, call.getContentSummary),
		"checkAccess":           handle(d, call.checkAccess),
		"getEZForPath":          handle(d, call.getEZForPath),
		"getFsStats":            handle(d, call.getFsStats),
		"getServerDefaults":     handle(d, call.getServerDefaults),

		"getDatanodeReport": handle(d, call.getDatanodeReport),
		"setSafeMode":       handle(d, call.setSafeMode),

		"mkdirs":   handle(d, call.mkdirs),
		"rename":   handle(d, call.rename),
		"rename2":  handle(d, call.rename2),
		"delete":   handle(d, call.delete),
		"truncate": handle(d, call.truncate),
		"concat":   handle(d, call.concat),

		"setPermission":  handle(d, call.setPermission),
		"setOwner":       handle(d, call.setOwner),
		"setReplication": handle(d, call.setReplication),
		"setTimes":       handle(d, call.setTimes),
		"setQuota":       handle(d, call.setQuota),

		"create":                 handle(d, call.create),
		"append":                 handle(d, call.append),
		"addBlock":               handle(d, call.addBlock),
		"abandonBlock":           handle(d, call.abandonBlock),
		"updateBlockForPipeline": handle(d, call.updateBlockForPipeline),
		"updatePipeline":         handle(d, call.updatePipeline),
		"getAdditionalDatanode":  handle(d, call.getAdditionalDatanode),
		"reportBadBlocks":        handle(d, call.reportBadBlocks),
		"fsync":                  handle(d, call.fsync),
		"complete":               handle(d, call.complete),
		"renewLease":             handle(d, call.renewLease),
		"recoverLease":           handle(d, call.recoverLease),
		"isFileClosed":           handle(d, call.isFileClosed),
	}, nil
}

// call is one call of a Hadoop client.
type call struct {
	*door
	ctx    context.Context
	id     replicated.CallID
	caller *fspb.Caller // the door's, or else with the request's lease holder
}

// handle takes care of what requests have in common: a lease holder, and a path for errors to name.
func handle[Request any, P interface {
	*Request
	proto.Message
}, Reply proto.Message](d *door, method func(call, P) (Reply, error)) hadooprpc.Method {
	return hadooprpc.Handle(func(ctx context.Context, id hadooprpc.Call, request P) (reply Reply, err error) {
		c := call{d, ctx, replicated.CallID{Client: id.Client, Call: uint64(id.ID)}, d.caller}
		if id.Client != "" { // which is no secret, so another user must not find its outcomes
			c.id.Client = d.quoted + id.Client
		}
		if r, ok := any(request).(interface{ GetHolder() string }); ok {
			if c.caller, err = d.identify(r.GetHolder()); err != nil {
				return reply, err
			}
		}
		reply, err = method(c, request)
		if r, ok := any(request).(interface{ GetPath() string }); ok && isBare(err) {
			err = fmt.Errorf("%s: %w", r.GetPath(), err)
		}
		return reply, err
	})
}

// isBare reports whether err says no more than its kind.
func isBare(err error) bool { return err != nil && err.Error() == fault.KindOf(err).Error() }

func (c call) serve(request *fspb.Call) (*fspb.Reply, error) {
	return c.Serve(c.ctx, c.caller, c.id, request)
}

// do is serve for a call whose reply is empty.
func (c call) do(request *fspb.Call) (*hadooppb.Empty, error) {
	_, err := c.serve(request)
	return &hadooppb.Empty{}, err
}

// verdict is the reply of a call that reports some kinds of failure as false, and the rest as exceptions.
func verdict(err error, asFalse ...fault.Kind) (*hadooppb.Verdict, error) {
	if err != nil && !slices.Contains(asFalse, fault.KindOf(err)) {
		return nil, err
	}
	return &hadooppb.Verdict{Result: new(err == nil)}, nil
}

// isAbsent reports whether err means that a path leads nowhere.
func isAbsent(err error) bool {
	return errors.Is(err, fault.NotExist) || errors.Is(err, fault.NotDirectory)
}

// clean drops the trailing slash that Hadoop allows.
func clean(path string) string {
	if path == "/" {
		return path
	}
	return strings.TrimSuffix(path, "/")
}
