package namenode

import (
	"cmp"
	"context"
	"net"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// hostService tells other hosts the cluster's settings, who its superusers are, and whose credentials have been revoked.
type hostService struct {
	fspb.UnimplementedHostsServer
	n *namenode
}

// Settings reads the site files anew, since the scheduler is as a rule started after the namenode.
func (s hostService) Settings(context.Context, *fspb.SettingsRequest) (*fspb.SettingsReply, error) {
	settings := s.n.Settings
	if s.n.ConfDir != "" {
		stored, err := conf.ReadDir(s.n.ConfDir)
		if err != nil {
			return nil, err
		}
		settings = settings.With(stored)
	}
	return &fspb.SettingsReply{Settings: settings.ForOtherHosts()}, nil
}

func (s hostService) IsSuperuser(ctx context.Context, r *fspb.SuperuserRequest) (*fspb.SuperuserReply, error) {
	caller, err := s.n.identify(auth.PeerOf(ctx), r.User, "daemon")
	return &fspb.SuperuserReply{Superuser: caller.GetSuperuser()}, err
}

func (s hostService) WatchRevocations(_ *fspb.WatchRevocationsRequest, stream fspb.Hosts_WatchRevocationsServer) error {
	l, err := s.n.leading(stream.Context())
	if err != nil {
		return err
	}
	ctx, cancel := l.term.Bind(stream.Context())
	defer cancel()
	for {
		changed := l.revoked.Next()
		revoked, err := view(s.n, namespace.Tree.Revocations)
		if err == nil {
			err = stream.Send(&fspb.Revocations{Revoked: revoked})
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s hostService) Revoke(ctx context.Context, r *fspb.RevokeRequest) (reply *fspb.Revocations, err error) {
	if r.Revocation != nil {
		defer func() {
			s.n.audit.Record(ctx, r.User, "revoke", err, audit.Text("serial", r.Revocation.Serial), audit.Text("holder", r.Revocation.User))
		}()
	}
	caller, err := s.n.identify(auth.PeerOf(ctx), r.User, "admin")
	if err = cmp.Or(s.n.checkHome(r.Home), err, namespace.RequireSuperuser(caller)); err != nil {
		return nil, err
	}
	l, err := s.n.leading(ctx)
	if err == nil && r.Revocation != nil {
		err = l.revokeCredential(ctx, caller.User, r.Revocation)
	}
	if err != nil {
		return nil, err
	}
	reply = new(fspb.Revocations)
	return reply, operation{leader: l, ctx: ctx, caller: caller}.read(func(tree namespace.Tree) error {
		reply.Revoked = tree.Revocations()
		return nil
	})
}

var serialNumber = regexp.MustCompile(`^[1-9a-f][0-9a-f]{29,31}$`)

// revokeCredential returns once this namenode, which learns of it as all daemons do, refuses that credential.
func (l *leader) revokeCredential(ctx context.Context, by string, r *fspb.Revocation) error {
	// The caller's clock is as a rule the authority's, and may be ahead of this one.
	now := time.Now()
	r.TimeNs = min(max(r.TimeNs, now.UnixNano()), now.Add(auth.ClockSkew).UnixNano())
	revocation := auth.Revocation{Serial: r.Serial, User: r.User, Time: time.Unix(0, r.TimeNs)}
	switch {
	case l.Credential == nil:
		return fault.Invalid.Errorf("this cluster has no credentials")
	case (r.Serial == "") == (r.User == "") || len(r.User) > maxNameLength || r.Serial != "" && !serialNumber.MatchString(r.Serial):
		return fault.Invalid.Errorf("name a user, or a serial number as `gdfs credentials list` prints it")
	case revocation.Covers(auth.PeerOf(ctx)):
		return fault.Invalid.Errorf("that is the credential with which you are calling; renew yours first, or call with another")
	}
	if err := l.checkNoNamenodeShows(ctx, revocation); err != nil {
		return err
	}
	if err := l.decide(&fspb.Command{Change: &fspb.Command_Revoke{Revoke: r}}); err != nil {
		return err
	}
	l.Log.Info("a credential has been revoked", "serial", r.Serial, "user", r.User, "by", by)
	l.revoked.Broadcast()
	for holder := (auth.Peer{Role: auth.User, Name: r.User, Serials: []string{r.Serial}, Issued: revocation.Time}); l.Credential.CheckRevoked(holder) == nil; {
		if !wake.Sleep(ctx, time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// checkNoNamenodeShows keeps the group whole. A member that does not answer is no part of the majority that serves.
func (l *leader) checkNoNamenodeShows(ctx context.Context, r auth.Revocation) error {
	if r.Serial == "" {
		return nil
	}
	var asking errgroup.Group
	for _, address := range l.group.Addresses() {
		asking.Go(func() error {
			shown := l.Credential.Self()
			if address != l.Advertised.Service {
				conn, err := l.Credential.Dial(ctx, &net.Dialer{Timeout: 2 * time.Second}, address)
				if err != nil {
					return nil
				}
				defer conn.Close()
				shown = auth.PeerAt(conn)
			}
			if slices.Contains(shown.Serials, r.Serial) {
				return fault.Invalid.Errorf("the namenode at %s uses that credential; give it a new one first, or remove it with `gdfs haadmin -removeMember %[1]s`", address)
			}
			return nil
		})
	}
	return asking.Wait()
}
