package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/port"
)

// Start binds a daemon's ports itself, and hands them down with a pipe on which the daemon says that it is ready, or why not.
// So a port that is in use is found before anything runs, and daemons that start together need not retry to reach each other.
const (
	launchedVariable = "GDFS_LAUNCHED"
	readyWord        = "ready"
	foregroundWord   = "foreground" // in the lock file, after the addresses

	statusFD  = 3
	serviceFD = 4
	webFD     = 5
)

// Run runs a daemon in this process, until ctx ends.
func (i Instance) Run(ctx context.Context, overrides conf.Settings, main daemon.Main) (err error) {
	config := daemon.Config{Dir: i.Dir(), ConfDir: conf.Dir(i.Home), AuditPath: i.auditPath()}
	tell := func(string) {}
	listen := func(address string, _ uintptr) (net.Listener, error) { return port.ListenFor(config.Settings, address) }
	manner := foregroundWord
	if os.Getenv(launchedVariable) != "" {
		manner = "launched"
		syscall.CloseOnExec(statusFD)
		status := os.NewFile(statusFD, "status")
		tell = func(news string) {
			_, _ = status.WriteString(news) // fails once it has been told, or if start has given up
			status.Close()
		}
		listen = inherit
	} else if err := i.prepare(ctx, overrides); err != nil || ctx.Err() != nil {
		return err
	}
	defer func() {
		if err != nil {
			tell(err.Error())
		}
	}()

	ctx, stop := untilRestart(ctx)
	defer stop()
	lock, err := i.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	shared, err := conf.ReadDir(conf.Dir(i.Home))
	if err != nil {
		return err
	}
	if config.Settings, err = i.settings(shared.With(overrides)); err != nil {
		return err
	}
	config.Settings = config.Settings.With(overrides)
	config.Log = i.openLog(config.Settings, manner == foregroundWord)
	config.Advertised.Service, _ = i.address(i.Kind.Service, config.Settings)
	config.Advertised.Web, _ = i.address(i.Kind.Web, config.Settings)
	if config.Credential, err = credentialFor(config.Settings, config.Advertised); err != nil {
		return err
	}
	if config.Service, err = listen(config.Advertised.Service, serviceFD); err != nil {
		return adviseOnPort(err, i.Kind.Service)
	}
	if config.Web, err = listen(config.Advertised.Web, webFD); err != nil {
		return adviseOnPort(err, i.Kind.Web)
	}
	if _, err := fmt.Fprintln(lock, config.Advertised.Service, config.Advertised.Web, manner); err != nil {
		return err
	}
	config.Ready = func() {
		config.Log.Info("serving", "daemon", i, "address", config.Advertised.Service, "web", conf.WebURL(config.Settings, config.Advertised.Web))
		tell(readyWord)
	}
	if os.Getenv("GOGC") == "" {
		keepHeadroom(struct{}{})
	}
	defer func() { logEnd(config.Log, err) }()
	loops, ctx := errgroup.WithContext(ctx)
	loops.Go(func() error { return i.watchLock(ctx, lock) })
	go warnOfExpiry(ctx, config.Credential, config.Log)
	i.keepListings(ctx, config)
	loops.Go(func() error { return main(ctx, config) })
	return loops.Wait()
}

func adviseOnPort(err error, key conf.Key[string]) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; free the port, or set %s", err, key.Name)
	}
	return err
}

// restartSignal ends a daemon as SIGTERM does, but tells it that another is about to take its place.
const restartSignal = syscall.SIGUSR2

func untilRestart(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, restartSignal)
	go func() {
		select {
		case <-signals:
			cancel(daemon.ErrRestart)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil); signal.Stop(signals) }
}

func inherit(address string, fd uintptr) (net.Listener, error) {
	file := os.NewFile(fd, address)
	defer file.Close()
	return net.FileListener(file)
}
