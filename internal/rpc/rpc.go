// Package rpc sets up gRPC the same way for every daemon and client, and follows the leader of a group.
package rpc

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/tap"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
)

const (
	// MaxMessage bounds every message. Whatever can grow past it is paged.
	MaxMessage = 16 << 20

	// A peer that is paused or cut off is noticed within the sum of these. gRPC allows no shorter interval.
	pingInterval = 10 * time.Second
	pingTimeout  = 10 * time.Second

	// A fixed window spares each small message the ping with which gRPC would measure the link.
	window = 4 << 20
)

// NewServer returns a server whose handlers' errors keep their kinds, and whose handlers' contexts have an auth.Peer.
// It refuses the calls on any connection that has not come through a port.Mux.
func NewServer(interceptors ...grpc.UnaryServerInterceptor) *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(newGated()),
		grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
			return admit(withOrigin(ctx, call), call)
		}),
		grpc.MaxRecvMsgSize(MaxMessage),
		grpc.InitialWindowSize(window),
		grpc.InitialConnWindowSize(window),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			reply, err := handle(ctx, req)
			return reply, fault.ToGRPC(err)
		}),
		grpc.ChainUnaryInterceptor(interceptors...),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return fault.ToGRPC(handle(server, stream))
		}),
	)
}

// Serve runs server on listener until ctx ends.
func Serve(ctx context.Context, server *grpc.Server, listener net.Listener) error {
	defer server.Stop() // which waits for the handlers
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// ServeAlone is Serve for a listener on which nothing else is spoken.
func ServeAlone(ctx context.Context, server *grpc.Server, listener net.Listener, gate port.Gate, log *slog.Logger) error {
	mux := port.NewMux(listener, gate, log)
	calls := mux.Listener(port.GRPC)
	ctx, stop := context.WithCancel(ctx)
	var sorting sync.WaitGroup
	defer sorting.Wait()
	defer stop()
	sorting.Go(func() { mux.Serve(ctx) })
	return Serve(ctx, server, calls)
}

// Dial returns a connection that is made when it is first used, and again whenever it breaks.
func Dial(credential *auth.Credential, address string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(behalf{}),
		grpc.WithContextDialer(credential.DialForCalls),
		grpc.WithUnaryInterceptor(tellOrigin),
		grpc.WithInitialWindowSize(window),
		grpc.WithInitialConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
			MinConnectTimeout: 3 * time.Second,
		}),
	)
}
