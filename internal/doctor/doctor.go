// Package doctor finds what would keep a home's cluster from working, whether it runs or not, and says what to do.
// It changes nothing, and contacts no address but those that the settings and the cluster's masters give.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
)

// Verdict is how much a finding matters.
type Verdict string

// The verdicts.
const (
	Fine    Verdict = "ok"
	Note    Verdict = "note" // something optional is missing, or could not be checked
	Warning Verdict = "warn"
	Failure Verdict = "FAIL"
)

// Finding is one line of the report.
type Finding struct {
	Verdict       Verdict
	Subject, Text string
}

// subject collects the findings of one check.
type subject struct {
	name     string
	findings []Finding
}

func (s *subject) add(verdict Verdict, format string, args ...any) {
	s.findings = append(s.findings, Finding{verdict, s.name, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")})
}

// otherwise adds a finding if there is none yet.
func (s *subject) otherwise(verdict Verdict, format string, args ...any) {
	if len(s.findings) == 0 {
		s.add(verdict, format, args...)
	}
}

func check(name string, run func(*subject)) []Finding {
	s := subject{name: name}
	run(&s)
	return s.findings
}

// patient is the home that is examined.
type patient struct {
	home       string
	settings   conf.Settings
	credential *auth.Credential
	refusal    error // of the credential, by a master
}

// Examine runs every check. Each gives one finding if all is well, and otherwise one for each trouble.
func Examine(ctx context.Context, home string) []Finding {
	settings, err := conf.ReadDir(conf.Dir(home))
	if err != nil {
		return check("settings", func(s *subject) { s.add(Failure, "%v", err) })
	}
	p := &patient{home: home, settings: settings}
	p.credential, err = auth.Load(settings)
	var cluster []Finding
	if err == nil {
		cluster = p.checkCluster(ctx)
	}
	return slices.Concat(
		check("credential", func(s *subject) { p.checkCredential(s, err) }),
		check("disk", p.checkDisks),
		check("open files", checkOpenFiles),
		check("kernel", p.checkKernel),
		cluster,
		check("java", func(s *subject) { checkJava(ctx, s) }),
	)
}
