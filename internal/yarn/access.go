package yarn

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
)

// Caller is whoever has made a call to a resource manager or a node manager. Its refusals are of kind Permission.
type Caller struct {
	auth.Peer
	administers func() (bool, error)
}

// Superusers knows whether a user is the file system's superuser.
type Superusers interface {
	IsSuperuser(ctx context.Context, user string) (bool, error)
}

// CallerOf asks superusers once, when that first matters, which should not be under a lock.
// A trusted peer that has given no name could give the superuser's.
func CallerOf(ctx context.Context, superusers Superusers) Caller {
	p := auth.PeerOf(ctx)
	return Caller{p, sync.OnceValues(func() (bool, error) {
		if p.Role != auth.User || p.Name == "" {
			return p.Role > auth.User, nil
		}
		return superusers.IsSuperuser(ctx, p.Name)
	})}
}

// RequireAdministrator admits a node's credential and the superuser.
func (c Caller) RequireAdministrator() error {
	return c.administersOrElse(func() string { return fmt.Sprintf("only an administrator may do that, and %q is none", c.Name) })
}

// RequireOwner admits administrators, and the user to whom an application or a container belongs.
func (c Caller) RequireOwner(what, user string) error {
	if c.Role == auth.User && user != "" && user == c.Name {
		return nil
	}
	return c.administersOrElse(func() string {
		return fmt.Sprintf("%s belongs to %q, and %q is neither that user nor an administrator", what, user, c.Name)
	})
}

func (c Caller) administersOrElse(refusal func() string) error {
	if err := c.Require(auth.User); err != nil {
		return err
	}
	switch administers, err := c.administers(); {
	case err != nil:
		return fault.Permission.Errorf("%s, as far as is known without a namenode; a node's credential needs none: %v", refusal(), err)
	case !administers:
		return fault.Permission.Errorf("%s", refusal())
	}
	return nil
}

// RequireContainer admits an application's own containers, and the owner of an open cluster, where those have nothing to show.
func RequireContainer(ctx context.Context, app ApplicationID) error {
	p := auth.PeerOf(ctx)
	if err := p.Require(auth.User); err != nil || p.Application == app.String() || p.Role == auth.Node && !p.Encrypted {
		return err
	}
	return fault.Permission.Errorf("only the containers of %s may do that", app)
}

// MasterPeer is what a caller counts as that has shown a front door that it is an attempt's master. It is no user.
func MasterPeer(attempt AttemptID) auth.Peer {
	return auth.Peer{Role: auth.User, Application: attempt.Application.String(), Attempt: attempt.Number}
}

// AttemptOf undoes MasterPeer.
func AttemptOf(p auth.Peer) (_ AttemptID, ok bool) {
	app, err := ParseApplication(p.Application)
	return AttemptID{Application: app, Number: p.Attempt}, err == nil && p.Attempt > 0
}

// Vouched is a record that says with which credential an application was submitted.
type Vouched interface {
	GetVouchedMs() int64
	GetSerials() []string
}

// Submitter returns the peer whose revocation ends all that an application has been given.
func Submitter(user string, record Vouched) auth.Peer {
	return auth.Peer{Role: auth.User, Name: user, Issued: time.UnixMilli(record.GetVouchedMs()), Serials: record.GetSerials()}
}
