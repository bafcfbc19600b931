package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// reach is replicated.StatusOf, with an error that says what is in the way.
func reach(ctx context.Context, credential *auth.Credential, kind *Kind, address string) (*raftpb.StatusReply, error) {
	status, err := replicated.StatusOf(ctx, credential, address)
	if errors.Is(err, fault.Unsupported) {
		return nil, errWrongPort(kind, address, "a worker's port")
	}
	if !rpc.Retryable(err) && !errors.Is(err, context.DeadlineExceeded) {
		return status, err
	}
	conn, err := credential.Dial(ctx, &net.Dialer{Timeout: askPatience}, address)
	if unknown, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, fault.Unavailable.Errorf("the name %s does not resolve", unknown.Name)
	}
	failed, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		defer conn.Close()
		if speaksHTTP(conn) {
			return nil, errWrongPort(kind, address, "a web port")
		}
		return nil, fault.Unavailable.Errorf("the %s at %s does not answer yet, or that is not its service port", kind.Name, address)
	case errors.Is(err, fault.Permission):
		return nil, err
	case isNetwork:
		err = failed.Err // without the local port, which differs each time
	}
	return nil, fault.Unavailable.Errorf("no %s answers at %s: %v", kind.Name, address, err)
}

func speaksHTTP(conn net.Conn) bool {
	_ = conn.SetDeadline(time.Now().Add(askPatience)) // if either fails, so does the read
	_, _ = io.WriteString(conn, "HEAD "+daemon.LivePath+" HTTP/1.0\r\n\r\n")
	version, _ := bufio.NewReader(conn).ReadString('/')
	return version == "HTTP/"
}

func errWrongPort(kind *Kind, address, what string) error {
	return fmt.Errorf("%s is %s; give the service port of a %s, as a rule %s, which `gjps -l` shows on its host", address, what, kind.Name, kind.usualPort())
}

// StatusOf asks the master at address how it stands, with the credential of some settings.
func StatusOf(ctx context.Context, settings conf.Settings, address string) (*raftpb.StatusReply, error) {
	credential, err := auth.Load(settings)
	if err != nil {
		return nil, err
	}
	return replicated.StatusOf(ctx, credential, address)
}
