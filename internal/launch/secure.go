package launch

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/keyring"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/wake"
)

// Secure gives the home's cluster an authority, and the home a node's credential for those hosts. Its daemons will
// be reached at the first. Without hosts they stay where they are. Run again, it changes no credential.
func Secure(home string, hosts []string) (own *auth.Credential, err error) {
	err = withHome(home, func(stored conf.Settings) error {
		ring := keyring.Of(home)
		path := conf.Credential.Get(stored)
		if path != "" && path != ring.Own() {
			return fmt.Errorf("this home has a credential already, %s; to found another cluster, set GDFS_HOME to a new directory", path)
		}
		if len(hosts) == 0 {
			hosts = []string{conf.Host.Get(stored)}
		}
		if strings.HasPrefix(hosts[0], "*") {
			return fmt.Errorf("%s names no one host; put this host's own name before it", hosts[0])
		}
		if path == "" || hosts[0] != conf.Host.Get(stored) {
			if err := requireStopped(home); err != nil {
				return err
			}
		}
		move, err := planMove(home, stored, hosts[0])
		if err != nil {
			return err
		}
		if err := ring.Init(hosts); err != nil {
			return err
		}
		if own, err = auth.Open(ring.Own()); err != nil {
			return err
		}
		for _, host := range hosts {
			if !slices.Contains(own.Describe().Hosts, host) && own.CheckServes(host) != nil {
				return fmt.Errorf("%s exists, and does not name %s; `gdfs credentials renew --node HOST[,HOST]` gives it other names", ring.Own(), host)
			}
		}
		return move(conf.Settings{conf.Credential.Name: ring.Own()})
	})
	return own, err
}

func requireStopped(home string) error {
	running, err := Processes(home, Kinds...)
	if len(running) > 0 {
		return fmt.Errorf("%s is running; run `gyarn stop` and `gdfs stop` first, and start them afterwards", running[0].Instance)
	}
	return err
}

// credentialFor returns the credential with which a daemon serves at some addresses, or nil in an open cluster.
func credentialFor(settings conf.Settings, at conf.Endpoints) (*auth.Credential, error) {
	credential, err := auth.Load(settings)
	if err != nil {
		return nil, err
	}
	if credential == nil && len(conf.TrustedNetworks.Get(settings)) > 0 {
		return nil, fmt.Errorf("only a cluster with credentials can trust a network; run `gdfs credentials init HOST` first, or unset %s", conf.TrustedNetworks.Name)
	}
	if err := credential.CheckServes(port.Host(at.Service)); err != nil {
		return nil, err
	}
	if credential != nil {
		if info, err := os.Stat(conf.Credential.Get(settings)); err == nil && info.Mode()&0o004 != 0 {
			return nil, fmt.Errorf("every account can read %s, and so act as a daemon; run `chmod o= %[1]s`", conf.Credential.Get(settings))
		}
	}
	return credential, credential.CheckServes(port.Host(at.Web))
}

// warnOfExpiry logs each day that the credential is near its end, until ctx ends.
func warnOfExpiry(ctx context.Context, credential *auth.Credential, log *slog.Logger) {
	for awake := credential != nil; awake; awake = wake.Sleep(ctx, 24*time.Hour) {
		if warning := credential.Warning(); warning != "" {
			log.Warn(warning)
		}
	}
}
