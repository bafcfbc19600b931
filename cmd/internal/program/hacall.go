package program

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/ha"
	"github.com/gdfs/gdfs/internal/launch"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// haCall is one run of a command of haadmin, or of one that rmadmin shares.
type haCall struct {
	*ha.Client
	ctx       context.Context
	overrides conf.Settings
	names     []string // of members, as typed
	addresses []string // of the same
}

func serviceState(status *raftpb.StatusReply) string {
	return cmp.Or(map[string]string{"leader": "active", "joining": "initializing"}[status.Role], "standby")
}

func (c haCall) status() (*raftpb.StatusReply, error) {
	status, err := c.Status(c.ctx, c.addresses[0])
	if err != nil {
		return nil, fmt.Errorf("the %s at %s does not answer: %w", c.Daemon, c.addresses[0], err)
	}
	return status, nil
}

func (c haCall) getServiceState() error {
	status, err := c.status()
	if err == nil {
		fmt.Println(serviceState(status))
	}
	return err
}

func (c haCall) getAllServiceState() error {
	for _, m := range c.Members(c.ctx) {
		if m.Err != nil {
			fmt.Printf("%-50s %-10s\n", m.Service, "Failed to connect: "+m.Err.Error())
		} else {
			fmt.Printf("%-50s %-10s\n", m.Service, serviceState(m.Status))
		}
	}
	return nil
}

func (c haCall) checkHealth() error {
	switch status, err := c.status(); {
	case err != nil:
		return err
	case status.Role == "joining":
		return haFailure("Health check failed: it has no vote until it has caught up")
	case status.Leader == "":
		return haFailure("Health check failed: it knows of no leader; a majority must be up")
	}
	return nil
}

func (c haCall) failover() error {
	if c.addresses[0] == c.addresses[1] {
		return haFailure("Failover failed: Can't failover a service to itself")
	}
	if err := c.Promote(c.ctx, c.addresses[1]); err != nil {
		return haFailure("Failover failed: %v", err)
	}
	fmt.Printf("Failover from %s to %s successful\n", c.names[0], c.names[1])
	return nil
}

func (c haCall) members() error {
	members := c.Members(c.ctx)
	foremost := ha.Foremost(members)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tADDRESS\tROLE\tVOTE\tTERM\tLAG\tID")
	for _, m := range members {
		role, vote, term, lag, id := "unresponsive", "no", "-", "-", cmp.Or(m.Seat.GetId(), "-")
		if m.Status != nil {
			role, term, id = m.Status.Role, fmt.Sprint(m.Status.Term), m.Status.Id
			lag = fmt.Sprint(foremost.Applied - min(foremost.Applied, m.Status.Applied))
		}
		if foremost == nil {
			vote = "-"
		} else if m.Seat.GetVotes() && m.Seat.Id == id {
			vote = "yes"
		}
		fmt.Fprintln(table, strings.Join([]string{cmp.Or(m.Name, "-"), m.Service, role, vote, term, lag, id}, "\t"))
	}
	return table.Flush()
}

// home returns the home whose settings a command is to change. Those must be the ones that lead to the group.
func (c haCall) home() (string, error) {
	stored, err := conf.Load()
	if err == nil && conf.DefaultFS.Get(stored.With(c.overrides)) != conf.DefaultFS.Get(stored) {
		err = fault.Invalid.Errorf("this changes a home's settings, so name the cluster with GDFS_HOME alone")
	}
	if err != nil {
		return "", err
	}
	return conf.Home()
}

func (c haCall) removeMember() error {
	home, err := c.home()
	if err != nil {
		return err
	}
	kind := launch.ResourceManager
	if c.Daemon == launch.Namenode.Name {
		kind = launch.Namenode
	}
	return kind.Remove(c.ctx, home, c.addresses[0], os.Stdout)
}

func (c haCall) refreshSettings() error {
	home, err := c.home()
	if err != nil {
		return err
	}
	members, err := launch.RefreshNamenodes(c.ctx, home)
	if err == nil {
		fmt.Printf("The settings in %s list %s\n", conf.Dir(home), strings.Join(conf.Services(members), ", "))
	}
	return err
}
