package access

import (
	"fmt"
	"os/user"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestSuperuserIsWhomTheNamenodeTakesForOne(t *testing.T) {
	const guest = "nobody" // who has a group on any host
	groups := conf.GroupsOf(guest)
	if _, err := user.Lookup(guest); err != nil || len(groups) == 0 || conf.Account() == guest {
		t.Skip("the host has no other account named", guest)
	}
	inGroup := conf.Settings{conf.Supergroup.Name: groups[0]}
	for _, atNamenode := range []bool{true, false} {
		c := &scheduled{Cluster: minicluster.New(t, minicluster.Size{Namenodes: 1, ResourceManagers: 1, NodeManagers: 1, Secured: true}, nil), t: t}
		if atNamenode {
			c.Namenodes[0].Overrides = inGroup
		} else {
			c.ResourceManagers[0].Overrides, c.NodeManagers[0].Overrides = inGroup, inGroup
		}
		c.Start()
		c.alice = c.applications(c.As("alice"))
		hers, who := c.await(c.submission(c.alice, "false"), yarnpb.State_FAILED).Application, c.applications(c.As(guest))
		_, refreshing := who.RefreshQueues(t.Context())
		_, reading := who.Logs(t.Context(), hers)
		for what, err := range map[string]error{"files": c.FS(c.As(guest)).Chmod("/", 0o777), "queues": refreshing, "logs": reading} {
			if (err == nil) != atNamenode {
				t.Errorf("where the namenode says %t, %s give %v", atNamenode, what, err)
			}
		}
	}
}

func TestWithoutANamenodeOnlyNodesAdminister(t *testing.T) {
	c, ctx := startScheduled(t), t.Context()
	hers := c.await(c.submission(c.alice, "false"), yarnpb.State_FAILED).Application
	c.Namenodes[0].Stop()
	_, err := c.applications(c.As(conf.Account())).RefreshQueues(ctx)
	refused(t, err, "without a namenode")
	_, err = c.node.RefreshQueues(ctx)
	must(t, err)
	_, err = c.alice.Logs(ctx, hers)
	must(t, err)
	if listed, err := c.bob.List(ctx, new(yarnpb.ListRequest)); err != nil || len(listed) != 1 {
		t.Errorf("another user lists %v: %v", listed, err)
	}
}

func TestHadoopClientIsToldItsOwnRightsInQueues(t *testing.T) {
	const root = "yarn.scheduler.capacity.root."
	c := openToAll(t, minicluster.Size{Namenodes: 1, ResourceManagers: 1}, conf.Settings{
		root + "acl_submit_applications": "carol", root + "default.acl_submit_applications": "alice",
	})
	for user, want := range map[string]string{
		"alice": "root[] default[SUBMIT] ", "bob": "root[] default[] ", "carol": "root[SUBMIT] default[SUBMIT] ",
		conf.Account(): "root[ADMINISTER] default[ADMINISTER] ",
	} {
		call := hadoopCall(t, c.ResourceManagers[0].Service, hadoopyarn.ClientProtocol, delegate(t, c.As(user), 0)[schedulerKind])
		reply, got := new(hadooppb.QueueRightsReply), ""
		must(t, call("getQueueUserAcls", &hadooppb.Empty{}, reply))
		for _, q := range reply.Queues {
			got += fmt.Sprintf("%s%v ", q.GetName(), q.Rights)
		}
		if got != want {
			t.Errorf("%s has %q, want %q", user, got, want)
		}
	}
}
