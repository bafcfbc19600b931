package doctor

import (
	"context"
	"strings"
	"syscall"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/java"
	"github.com/gdfs/gdfs/internal/port"
)

func (p *patient) checkCredential(s *subject, unusable error) {
	switch {
	case unusable != nil:
		s.add(Failure, "%v; put it back, or set %s to another from `gdfs credentials issue`", unusable, conf.Credential.Name)
	case p.credential == nil:
		s.add(Fine, "none, so the cluster is open to this account alone, on loopback")
	case p.credential.CheckTerm() != nil:
		s.add(Failure, "%v", p.credential.CheckTerm())
	case p.refusal != nil:
		s.add(Failure, "%v", p.refusal)
	case p.credential.Warning() != "":
		s.add(Warning, "%s", p.credential.Warning())
	default:
		d := p.credential.Describe()
		s.add(Fine, "for %s%s, until %s", d.User, strings.Join(d.Hosts, ","), d.Expires.UTC().Format(time.DateOnly))
	}
}

// isClient says that the home can run no daemon.
func (p *patient) isClient() bool { return p.credential.Self().Role == auth.User }

const (
	leastOpenFiles = 1024
	ampleOpenFiles = 16384
)

// checkOpenFiles looks at the hard limit, up to which every Go program raises its own.
func checkOpenFiles(s *subject) {
	const remedy = "raise it to %d or more: nofile in /etc/security/limits.conf, LimitNOFILE in a systemd unit, or ulimits in a Compose file"
	var limit syscall.Rlimit
	switch err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); {
	case err != nil:
		s.add(Note, "cannot read the limit: %v", err)
	case limit.Max < leastOpenFiles:
		s.add(Failure, "the hard limit of %d is too low for a daemon; "+remedy, limit.Max, ampleOpenFiles)
	case limit.Max < ampleOpenFiles:
		s.add(Warning, "the hard limit of %d is too low for a busy daemon; "+remedy, limit.Max, ampleOpenFiles)
	default:
		s.add(Fine, "a process may have %d", limit.Max)
	}
}

func (p *patient) checkKernel(s *subject) {
	if conf.Credential.Get(p.settings) != "" {
		s.add(Fine, "it need not tell who owns a connection, since credentials do")
	} else if err := port.CheckAdmission(); err != nil {
		s.add(Failure, "%v", err)
	} else {
		s.add(Fine, "it tells who owns a connection")
	}
}

func checkJava(ctx context.Context, s *subject) {
	if found, err := java.Describe(ctx); err != nil {
		s.add(Note, "all but Java jars will run: %v", err)
	} else {
		s.add(Fine, "%s", found)
	}
}
