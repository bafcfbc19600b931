package program

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/java"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

const (
	linkLife      = 5 * time.Minute
	webTokenLife  = 24 * time.Hour
	maxTokenHours = 100_000
)

func loadCredential() (conf.Settings, *auth.Credential, error) {
	settings, err := conf.Load()
	if err != nil {
		return nil, nil, err
	}
	credential, err := auth.Load(settings)
	return settings, credential, err
}

func issueToken(ctx context.Context, args []string) error {
	var path string
	var hours float64
	var forWeb bool
	err := parseFlags("gdfs token [-o FILE | --web] [--hours N]", args, func(flags *flag.FlagSet) {
		flags.StringVar(&path, "o", "", "the `file` for Hadoop's clients (default $GDFS_HOME/tokens)")
		flags.BoolVar(&forWeb, "web", false, "print a bearer token for WebHDFS and the other web ports instead")
		flags.Float64Var(&hours, "hours", 0, "how long it lasts (default: as long as the cluster allows, or 24 with --web)")
	})
	if err != nil {
		return err
	}
	if forWeb && path != "" || !(hours == 0 || hours >= 0.0001 && hours <= maxTokenHours) {
		return cli.Usagef("give at most one of -o and --web, and from 0.0001 to %d hours", maxTokenHours)
	}
	settings, credential, err := loadCredential()
	if err != nil || credential == nil {
		return cmp.Or(err, errors.New("this home has no credential to ask with; a cluster without credentials needs no tokens"))
	}
	lifetime := time.Duration(hours * float64(time.Hour))
	if forWeb {
		text, err := token.ForWeb(credential, tokenpb.Claim_WEB, cmp.Or(lifetime, webTokenLife))
		if err == nil {
			fmt.Println(text)
		}
		return err
	}
	home, err := conf.Home()
	if err != nil {
		return err
	}
	if path, err = filepath.Abs(cmp.Or(path, filepath.Join(home, "tokens"))); err != nil {
		return err
	}
	expires, err := java.WriteTokens(ctx, settings, credential, path, lifetime, os.Stderr)
	if err == nil {
		fmt.Printf("export %s=%s %s=%s # until %s\n", java.TokenVariable, quote(path), conf.UserVariable, quote(credential.User()), expires.Format(time.DateTime))
	}
	return err
}
