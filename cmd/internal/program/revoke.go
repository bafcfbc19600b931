package program

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/keyring"
	"github.com/gdfs/gdfs/proto/fspb"
)

func revokeCredential(ctx context.Context, args []string) error {
	const usage = "gdfs credentials revoke SERIAL | FILE | --user NAME"
	r := &fspb.Revocation{TimeNs: time.Now().UnixNano()}
	operands, err := parseOperands(usage, args, 1, func(flags *flag.FlagSet) {
		flags.StringVar(&r.User, "user", "", "revoke all that this user has been issued so far")
	})
	if err != nil {
		return err
	}
	if (r.User == "") == (len(operands) == 0) {
		return cli.Usagef("Usage: %s", usage)
	}
	what := "Every credential that " + r.User + " has been issued"
	if r.User == "" {
		if r.Serial, err = serialOf(operands[0]); err != nil {
			return err
		}
		what = "The credential " + r.Serial
	}
	if _, err := revoke(ctx, nil, r); err != nil {
		return err
	}
	if isStranger(r) {
		return fmt.Errorf("%s is revoked, but no such credential has been issued here, so the one that you mean may still count; compare `gdfs credentials list`", what)
	}
	fmt.Println(what, "is revoked")
	return nil
}

var hexadecimal = regexp.MustCompile(`^[[:xdigit:]]+$`)

func serialOf(operand string) (string, error) {
	if _, err := os.Stat(operand); err != nil && hexadecimal.MatchString(operand) {
		return strings.ToLower(operand), nil
	}
	credential, err := auth.Open(operand)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is neither a file nor a serial number; for a user, give --user", operand)
	} else if err != nil {
		return "", err
	}
	return credential.Describe().Serial, nil
}

// isStranger catches a slip, which would leave the credential that was meant in force.
func isStranger(r *fspb.Revocation) bool {
	home, _ := conf.Home() // it has been used
	issued, _ := keyring.Of(home).Issued()
	return len(issued) > 0 && !slices.ContainsFunc(issued, func(d auth.Description) bool { return covers(r, d) })
}

func covers(r *fspb.Revocation, d auth.Description) bool {
	holder := auth.Peer{Role: auth.Node, Serials: []string{d.Serial}, Issued: d.Issued}
	if d.User != "" {
		holder.Role, holder.Name = auth.User, d.User
	}
	return auth.Revocation{Serial: r.Serial, User: r.User, Time: time.Unix(0, r.TimeNs)}.Covers(holder)
}

func revoke(ctx context.Context, overrides conf.Settings, r *fspb.Revocation) ([]*fspb.Revocation, error) {
	console, err := admin.Dial(overrides, os.Stdout, explainer("credentials"))
	if err != nil {
		return nil, err
	}
	defer console.Close()
	return console.Revoke(ctx, r)
}

// standings returns what says whether a credential still counts.
func standings(ctx context.Context) func(auth.Description) string {
	revoked, err := revoke(ctx, conf.Settings{conf.CallTimeout.Name: "5s"}, nil)
	if err != nil {
		fmt.Fprintln(os.Stderr, "warning: cannot tell which have been revoked:", err)
	}
	return func(d auth.Description) string {
		switch {
		case slices.ContainsFunc(revoked, func(r *fspb.Revocation) bool { return covers(r, d) }):
			return "revoked"
		case time.Now().After(d.Expires):
			return "expired"
		case err != nil:
			return "unknown"
		}
		return "valid"
	}
}
