package console

import (
	"fmt"
	"slices"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/ha"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// scheduling is the overview's half about the scheduler. It is zero if the cluster has never had one.
type scheduling struct {
	Managers []memberRow
	Work     *work // nil without a leader
	notices  []ui.Notice
}

type work struct {
	nodeTotals
	Applications, Waiting int64 // that run, and that have no master yet
}

// glanceAtScheduler makes notices of its errors, so that the overview still shows the file system.
func (r *request) glanceAtScheduler() (s scheduling) {
	members, err := r.managers()
	s.Managers = describeMembers(members, conf.ManagerWebAddress)
	switch {
	case len(members) == 0:
	case leaderless(members):
		s.notices = []ui.Notice{noManagerLeads(members)}
	default:
		s.notices = memberNotices("resource manager", "gyarn start", s.Managers)
		if s.Work, err = scheduled(surveyWork)(r); err == nil {
			s.notices = append(s.notices, s.Work.notices()...)
		}
	}
	if err != nil {
		s.notices = append(s.notices, ui.Notice{Tone: ui.Warning, Title: "The scheduler cannot be shown.", Detail: sentence(err)})
	}
	return s
}

// managers returns none if the cluster has no scheduler.
func (r *request) managers() ([]ha.Member, error) {
	if has, err := r.console.hasScheduler(); !has {
		return nil, err
	}
	group, err := ha.OfManagersWith(r.console.Credential, r.console.Settings)
	if err != nil {
		return nil, err
	}
	defer group.Close()
	return group.Members(r.ctx), nil
}

func noManagerLeads(members []ha.Member) ui.Notice {
	up := answering(members)
	if up == 0 { // as after `gyarn stop`
		return ui.Notice{Tone: ui.Warning, Title: "No resource manager answers.", Remedy: "No application can start. `gyarn start` starts the scheduler."}
	}
	notice := ui.Notice{Tone: ui.Bad, Title: "No resource manager leads.", Remedy: electing}
	if up <= len(members)/2 {
		notice.Detail = fmt.Sprintf("%d of %d answer, and containers are given out only while a majority does.", up, len(members))
		notice.Remedy = "`gyarn start` restarts those that are down."
	}
	return notice
}

func surveyWork(r inquiry) (*work, error) {
	reply, err := r.apps.Nodes(r.shortly)
	if err != nil {
		return nil, err
	}
	queues, err := r.apps.Queues(r.shortly)
	if err != nil {
		return nil, err
	}
	w := &work{nodeTotals: sumNodes(reply.Nodes)}
	for _, queue := range slices.DeleteFunc(queues, func(q *yarnpb.QueueReport) bool { return !q.Leaf }) {
		w.Applications += int64(queue.Running)
		w.Waiting += int64(queue.Waiting)
	}
	return w, nil
}

// notices leave out the nodes that an operator has stopped or taken out, while others run.
func (w *work) notices() (notices []ui.Notice) {
	if w.All == 0 {
		return []ui.Notice{noNodes}
	}
	if w.Running == 0 {
		notices = append(notices, ui.Notice{
			Tone: ui.Bad, Title: "No node manager takes containers.", Remedy: "Applications wait until one does.", Link: ui.Link{Text: "See the nodes", URL: ui.Nodes.Path},
		})
	}
	const restart = "`gyarn start` restarts those of its host."
	for _, trouble := range []struct {
		state        yarnpb.NodeReport_State
		word, remedy string
	}{
		{yarnpb.NodeReport_LOST, "lost", restart},
		{yarnpb.NodeReport_AWAY, "away", restart},
		{yarnpb.NodeReport_UNHEALTHY, "unhealthy", "A disk is full or failing."},
	} {
		if n := w.byState[trouble.state]; n > 0 {
			notices = append(notices, ui.Notice{
				Tone: ui.Warning, Title: ui.Plural(n, "node manager") + are(n) + trouble.word + ".", Remedy: trouble.remedy,
				Link: ui.Link{Text: "Which?", URL: ui.Nodes.Path + "?q=" + trouble.word},
			})
		}
	}
	return notices
}
