package yarncli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Application is `gyarn application`.
func Application() Command {
	return Command{"gyarn application", []action{
		{"-list", []form{"-appStates STATES...", "-appTypes TYPES..."},
			"Lists the applications that have not ended, or those in some of the states\nALL," + strings.Join(yarn.ApplicationStates, ",") + ".", listApplications},
		{"-status APPLICATION", nil, "Describes an application, and says why it waits. A job's id will do too.", showApplication},
		{"-kill APPLICATION...", nil, "Ends applications.", killApplications},
	}}
}

// unended matches the applications that run or wait.
func unended() *yarnpb.ListRequest {
	return &yarnpb.ListRequest{States: []yarnpb.State{yarnpb.State_ACCEPTED, yarnpb.State_RUNNING}}
}

// applicationOf takes the id of an application, or of its job. The error gives an example of the kind that was asked for.
func applicationOf(kind, name string) (yarn.ApplicationID, error) {
	id, err := yarn.ParseApplication(strings.Replace(name, "job_", "application_", 1))
	if err != nil {
		return id, fmt.Errorf("%s is not an id such as %s_1798877250000_0001; `gyarn %[2]s -list` shows them", name, kind)
	}
	return id, nil
}

// withRemedy says what to do about an application that is not known.
func withRemedy(err error) error {
	if errors.Is(err, fault.NotExist) {
		return fmt.Errorf("%w; `gyarn application -list -appStates ALL` shows those that it remembers", err)
	}
	return err
}

func (c *call) report(kind, name string) (*yarnpb.Report, error) {
	id, err := applicationOf(kind, name)
	if err != nil {
		return nil, err
	}
	report, err := c.apps.Report(c.ctx, id.String())
	return report, withRemedy(err)
}

func (c *call) kill(id yarn.ApplicationID) (*yarnpb.Report, error) {
	return c.apps.Kill(c.ctx, id.String(), fmt.Sprintf("%s ran `gyarn %s -kill`", c.apps.User(), c.name))
}

// noteWaits follows a list, whose columns have no room for reasons.
func (c *call) noteWaits(reports []*yarnpb.Report, name func(application string) string) {
	for _, r := range reports {
		if r.Waiting != "" {
			c.notef("%s waits: %s", name(r.Application), r.Waiting)
		}
	}
}

func listApplications(c *call) error {
	states, err := yarn.ApplicationStates.Choose(c.options["-appStates"]...)
	if err != nil {
		return err
	}
	match := new(yarnpb.ListRequest)
	if len(states) == 0 {
		match, states = unended(), yarn.States{"SUBMITTED", "ACCEPTED", "RUNNING"}
	}
	match.Types = yarn.Split(c.options["-appTypes"]...)
	reports, err := c.apps.List(c.ctx, match)
	if err != nil {
		return err
	}
	reports = slices.DeleteFunc(reports, func(r *yarnpb.Report) bool {
		state, _ := yarn.HadoopStates(r)
		return !states.Admit(state)
	})
	c.row("Total number of applications (application-types: [%s], states: [%s] and tags: []):%s",
		strings.ToUpper(strings.Join(match.Types, ", ")), strings.Join(states, ", "), len(reports))
	const format = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s"
	c.row(format, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
	for _, r := range reports {
		state, final := yarn.HadoopStates(r)
		c.row(format, r.Application, cmp.Or(r.Name, unknown), cmp.Or(r.Type, unknown), r.User, r.Queue, state, final, percentDone(r), r.TrackingUrl)
	}
	c.noteWaits(reports, func(application string) string { return application })
	return nil
}

func percentDone(r *yarnpb.Report) string { return decimal(100*yarn.Progress(r)) + "%" }

// diagnostics adds to those of any application what a job's master knows of a wait.
func diagnostics(r *yarnpb.Report) string { return yarn.Diagnostics(r, mastersWait(r)) }

func showApplication(c *call) error {
	r, err := c.report("application", c.operands[0])
	if err != nil {
		return err
	}
	state, final := yarn.HadoopStates(r)
	host, port := yarn.MasterAddress(r)
	c.printf("Application Report : \n")
	c.field("Application-Id", r.Application)
	c.field("Application-Name", oneLine(r.Name))
	c.field("Application-Type", oneLine(r.Type))
	c.field("User", oneLine(r.User))
	c.field("Queue", r.Queue)
	c.field("Application Priority", r.Priority)
	c.field("Start-Time", r.SubmittedMs)
	c.field("Finish-Time", r.FinishedMs)
	c.field("Progress", percentDone(r))
	c.field("State", state)
	c.field("Final-State", final)
	c.field("Tracking-URL", r.TrackingUrl)
	c.field("RPC Port", port)
	c.field("AM Host", cmp.Or(host, unknown))
	const spent = "%d MB-seconds, %d vcore-seconds"
	c.field("Aggregate Resource Allocation", fmt.Sprintf(spent, r.Usage.GetMemoryMbMs()/1000, r.Usage.GetVcoreMs()/1000))
	preempted := fmt.Sprintf(spent, 0, 0)
	if n := r.Usage.GetPreempted(); n > 0 {
		preempted = fmt.Sprintf("%d containers", n) // for how long they had run is not recorded
	}
	c.field("Aggregate Resource Preempted", preempted)
	c.field("Log Aggregation Status", unknown)
	c.field("Diagnostics", diagnostics(r))
	c.field("Unmanaged Application", false)
	c.field("Application Node Label Expression", "<Not set>")
	c.field("AM container Node Label Expression", defaultPartition)
	c.printf("\tTimeoutType : LIFETIME\tExpiryTime : UNLIMITED\tRemainingTime : -1seconds\n\n")
	return nil
}

// killApplications succeeds, as Hadoop's does, if any of them is known.
func killApplications(c *call) error {
	var ids []yarn.ApplicationID
	for _, name := range c.operands {
		id, err := applicationOf("application", name)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	var outcome error = &cli.Exit{Status: failed}
	for _, id := range ids {
		err := c.killApplication(id)
		switch {
		case errors.Is(err, fault.NotExist):
			c.notef("%v", withRemedy(err))
		case err != nil:
			return err
		default:
			outcome = nil
		}
	}
	return outcome
}

func (c *call) killApplication(id yarn.ApplicationID) error {
	r, err := c.apps.Report(c.ctx, id.String())
	if err == nil && r.FinishedMs == 0 {
		c.printf("Killing application %s\n", id)
		if r, err = c.kill(id); r.GetState() == yarnpb.State_KILLED {
			c.printf("Killed application %s\n", id)
			return err
		}
	}
	if err == nil {
		c.printf("Application %s has already finished, in the state %s\n", id, r.State)
	}
	return err
}
