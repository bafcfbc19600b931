package namenode

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// maxNameLength bounds the names of users and clients, which enter the log with every command.
const maxNameLength = 255

// identify judges who is calling. As in Hadoop, a user's groups are those of that account on the namenode's host,
// and the account that runs the namenode is the superuser. The scheduler's daemons ask here too.
func (n *namenode) identify(peer auth.Peer, name, client string) (*fspb.Caller, error) {
	if name == "" || client == "" || len(name) > maxNameLength || len(client) > maxNameLength {
		return nil, fault.Invalid.Errorf("a call must name its user and its client, in at most %d bytes each", maxNameLength)
	}
	if err := peer.MayActAs(name); err != nil {
		return nil, err
	}
	// Clients choose their own names, and Hadoop's make no secret of them, so one stands for a client only with its user's.
	caller := &fspb.Caller{User: name, Client: strconv.Quote(name) + client, Superuser: name == conf.Account()}
	if !caller.Superuser {
		caller.Groups = conf.GroupsOf(name)
		caller.Superuser = slices.Contains(caller.Groups, conf.Supergroup.Get(n.Settings))
	}
	return caller, nil
}

// checkHome refuses a client that means another home's cluster.
func (n *namenode) checkHome(home *string) error {
	if home != nil && *home != conf.HomeID.Get(n.Settings) {
		return fault.Invalid.Errorf("the namenode at %s belongs to the cluster in %s; set GDFS_HOME to that, or run `gdfs start --free-ports` for your own",
			n.Advertised.Service, filepath.Dir(n.Dir))
	}
	return nil
}
