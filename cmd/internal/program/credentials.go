package program

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/keyring"
	"github.com/gdfs/gdfs/internal/launch"
)

func credentials(ctx context.Context, args []string) error {
	return dispatch(ctx, "gdfs credentials", args, []subcommand{
		{"init", "secure this home's cluster, so that other hosts and users can join: [HOST...]", initCredentials},
		{"issue", "make a credential: --node HOST[,HOST] or --user NAME", issueCredential},
		{"renew", "replace a credential's file with one that lasts anew: [FILE]", renewCredential},
		{"revoke", "have every daemon refuse one from now on: SERIAL, FILE or --user NAME", revokeCredential},
		{"list", "list those that have been issued here", listCredentials},
		{"show", "say whose a credential is: [FILE]", showCredential},
	})
}

func initCredentials(_ context.Context, args []string) error {
	var copyPath string
	operands, err := parseOperands("gdfs credentials init [HOST...] [--copy FILE]", args, len(args), func(flags *flag.FlagSet) {
		flags.StringVar(&copyPath, "copy", "", "also write this home's credential to that file, for daemons that must not see the authority")
	})
	if err != nil {
		return err
	}
	home, err := conf.Home()
	if err != nil {
		return err
	}
	own, err := launch.Secure(home, splitHosts(operands...))
	if err == nil && copyPath != "" {
		err = keyring.Of(home).CopyOwn(copyPath)
	}
	if err != nil {
		return err
	}
	fmt.Printf("This home's cluster admits nobody without a credential. Its own is %s\n", summarize(own.Describe()))
	fmt.Printf("Whoever has %s can issue more: keep it secret, and keep a copy\n", keyring.Of(home).Authority())
	return nil
}

func splitHosts(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(c rune) bool { return c == ',' })
}

// orderFlags defines the flags that issue and renew share.
func orderFlags(flags *flag.FlagSet, order *keyring.Order) {
	flags.Func("node", "the names and addresses under which others reach the host, parted by commas", func(list string) error {
		order.Hosts = append(order.Hosts, splitHosts(list)...)
		return nil
	})
	flags.Func("days", fmt.Sprintf("how long it lasts (default: %d for a user, %d for a node)", keyring.UserDays, keyring.NodeDays), func(text string) error {
		if _, err := fmt.Sscanln(text, &order.Days); err != nil || order.Days < 1 {
			return fmt.Errorf("give a whole number from 1 to %d", keyring.MaxDays)
		}
		return nil
	})
}

func issueCredential(_ context.Context, args []string) error {
	var order keyring.Order
	var path string
	err := parseFlags("gdfs credentials issue --node HOST[,HOST] | --user NAME [--days N] [-o FILE]", args, func(flags *flag.FlagSet) {
		orderFlags(flags, &order)
		flags.StringVar(&order.User, "user", "", "the user's name")
		flags.StringVar(&path, "o", "", "the new file, or - for the output (default: NAME.pem)")
	})
	if err != nil {
		return err
	}
	if path == "" {
		path = strings.TrimPrefix(cmp.Or(append([]string{order.User}, order.Hosts...)...), "*.") + ".pem"
	}
	if _, err := os.Lstat(path); err == nil && path != "-" {
		return fmt.Errorf("%s exists; choose another file with -o, or run `gdfs credentials renew %[1]s`", path)
	}
	return issueTo(path, order, keyring.Create)
}

func issueTo(path string, order keyring.Order, write func(string, []byte) error) error {
	home, err := conf.Home()
	if err != nil {
		return err
	}
	file, err := keyring.Of(home).Issue(order)
	if err != nil {
		return err
	}
	warnOfSuperuser(order.User)
	if path == "-" {
		_, err = os.Stdout.Write(file)
		return err
	}
	if err := write(path, file); err != nil {
		return err
	}
	issued, err := auth.Describe(file)
	fmt.Printf("%s is the credential %s\n", path, summarize(issued))
	return err
}

func warnOfSuperuser(user string) {
	const danger = "whoever has this credential may then read and delete every file, and revoke any credential"
	settings, _ := conf.Load() // issuing needs none
	if group := conf.Supergroup.Get(settings); user == conf.Account() || user == "root" {
		fmt.Fprintf(os.Stderr, "warning: %s is the superuser if the namenodes run under that account; %s\n", user, danger)
	} else if slices.Contains(conf.GroupsOf(user), group) {
		fmt.Fprintf(os.Stderr, "warning: %s is a superuser if it is in the group %s on the namenodes' hosts too; %s\n", user, group, danger)
	}
}

func renewCredential(_ context.Context, args []string) error {
	var order keyring.Order
	path, former, err := parseCredential("gdfs credentials renew [FILE] [--node HOST[,HOST]] [--days N]", args, func(flags *flag.FlagSet) { orderFlags(flags, &order) })
	if err != nil {
		return err
	}
	if order.User, order.Cluster = former.User, former.Cluster; len(order.Hosts) == 0 {
		order.Hosts = former.Hosts
	} else if order.User != "" {
		return cli.Usagef("%s is a user's credential, and takes no --node", path)
	}
	return issueTo(path, order, durable.WriteFile)
}

// parseCredential reads a command line that may name a credential's file. Otherwise the home's own is meant.
func parseCredential(usage string, args []string, define func(*flag.FlagSet)) (path string, _ auth.Description, _ error) {
	operands, err := parseOperands(usage, args, 1, define)
	if err != nil {
		return "", auth.Description{}, err
	}
	if path = cmp.Or(operands...); path == "" {
		settings, err := conf.Load()
		if path = conf.Credential.Get(settings); path == "" {
			return "", auth.Description{}, cmp.Or(err, errors.New("this home has no credential; name a file, or run `gdfs credentials init` or `gdfs join`"))
		}
	}
	credential, err := auth.Open(path)
	if err != nil {
		return "", auth.Description{}, err
	}
	return path, credential.Describe(), nil
}

func showCredential(_ context.Context, args []string) error {
	_, d, err := parseCredential("gdfs credentials show [FILE]", args, noFlags)
	if err == nil {
		fmt.Printf("For:     %s\nCluster: %s\nSerial:  %s\nIssued:  %s UTC\nEnds:    %s UTC\n",
			holder(d), d.Cluster, d.Serial, d.Issued.UTC().Format(time.DateTime), d.Expires.UTC().Format(time.DateTime))
	}
	return err
}

func listCredentials(ctx context.Context, args []string) error {
	if err := parseFlags("gdfs credentials list", args, noFlags); err != nil {
		return err
	}
	home, err := conf.Home()
	if err != nil {
		return err
	}
	issued, err := keyring.Of(home).Issued()
	if err != nil {
		return err
	}
	standing := standings(ctx)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERIAL\tISSUED\tENDS\tSTATE\tFOR")
	for _, d := range issued {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", d.Serial, d.Issued.UTC().Format(time.DateOnly), d.Expires.UTC().Format(time.DateOnly), standing(d), holder(d))
	}
	return table.Flush()
}

func holder(d auth.Description) string {
	if d.User != "" {
		return "user " + d.User
	}
	return "node " + strings.Join(d.Hosts, ",")
}

func summarize(d auth.Description) string {
	return fmt.Sprintf("for %s, until %s", holder(d), d.Expires.UTC().Format(time.DateOnly))
}
