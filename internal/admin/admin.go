// Package admin is the work of an operator's commands, in Hadoop's words and formats: dfsadmin, fsck and balancer.
package admin

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Console is an operator's line to the leading namenode.
type Console struct {
	User string

	settings  conf.Settings
	namenodes *rpc.Group
	out       io.Writer
	waiting   func(reason string)
}

// Dial returns a console that prints to out, and tells waiting why it waits. The caller must Close it.
func Dial(overrides conf.Settings, out io.Writer, waiting func(reason string)) (*Console, error) {
	return DialWith(nil, overrides, out, waiting)
}

// DialWith is Dial for a daemon, which has its credential.
func DialWith(credential *auth.Credential, overrides conf.Settings, out io.Writer, waiting func(reason string)) (*Console, error) {
	settings, err := conf.LoadWith(overrides)
	if err != nil {
		return nil, err
	}
	if credential, err = credential.OrLoad(settings); err != nil {
		return nil, err
	}
	group, err := rpc.Namenodes(settings, credential)
	if err != nil {
		return nil, err
	}
	group.Waiting = waiting
	namenodes, err := rpc.NewGroup(group)
	return &Console{credential.User(), settings, namenodes, out, waiting}, err
}

// Close ends the connections.
func (c *Console) Close() { c.namenodes.Close() }

// As returns the same line, for the calls of another user.
func (c *Console) As(user string) *Console {
	other := *c
	other.User = user
	return &other
}

// Do makes one call.
func (c *Console) Do(ctx context.Context, call *fspb.AdminCall) (*fspb.AdminReply, error) {
	call.User, call.Home = c.User, conf.MeantHome(c.settings)
	return rpc.Call(ctx, c.namenodes, fspb.NewAdminClient, fspb.AdminClient.Administer, call)
}

// Overview returns the datanodes, safe mode and counts over all blocks, which with census set are taken anew.
func (c *Console) Overview(ctx context.Context, census bool) (*fspb.AdminReply, error) {
	return c.Do(ctx, &fspb.AdminCall{Request: &fspb.AdminCall_Overview{Overview: &fspb.OverviewRequest{Census: census}}})
}

func (c *Console) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// javaDate is how Hadoop's tools print a time.
const javaDate = "Mon Jan 02 15:04:05 MST 2006"

// inUnits gives 1536 as "1.50 KB".
func inUnits(bytes int64) string {
	value, unit := float64(bytes), 0
	for ; value >= 1024; value /= 1024 {
		unit++
	}
	digits := 2
	if value == float64(int64(value)) {
		digits = 0
	}
	return strconv.FormatFloat(value, 'f', digits, 64) + " " + []string{"B", "KB", "MB", "GB", "TB", "PB", "EB"}[unit]
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(max(1, whole)) }
