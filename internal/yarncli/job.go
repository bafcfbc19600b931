package yarncli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/history"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Job is `gyarn job`.
func Job() Command {
	return Command{"gyarn job", []action{
		{"-list [all]", nil, "Lists the jobs that have not ended, or all.", listJobs},
		{"-status JOB", nil, "Shows a job's progress, and its counters once it has succeeded. An application's id will do too.", showJob},
		{"-counter JOB GROUP NAME", nil, "Prints a counter, named as -status shows it, or by Hadoop's class and constant.", showCounter},
		{"-kill JOB", nil, "Ends a job.", killJob},
	}}
}

// detailOf returns nil unless the application is a job whose master has given an account of it.
func detailOf(r *yarnpb.Report) *mrpb.JobStatus {
	if r.Type != mr.ApplicationType {
		return nil
	}
	return history.Decode(r.Status.GetDetail())
}

// mastersWait is empty after a kill, which may have left the master's last words in place.
func mastersWait(r *yarnpb.Report) string {
	if r.State != yarnpb.State_RUNNING {
		return ""
	}
	return detailOf(r).GetWaiting()
}

func jobState(r *yarnpb.Report) string {
	if r.State == yarnpb.State_ACCEPTED {
		return "PREP"
	}
	return r.State.String()
}

func jobPriority(r *yarnpb.Report) string {
	if names := []string{"DEFAULT", "VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}; r.Priority >= 0 && int(r.Priority) < len(names) {
		return names[r.Priority]
	}
	return "UNDEFINED_PRIORITY"
}

func listJobs(c *call) error {
	match := unended()
	if len(c.operands) > 0 {
		if c.operands[0] != "all" {
			return fmt.Errorf("%s is not expected; give -list, or -list all", c.operands[0])
		}
		match.States = nil
	}
	match.Types = []string{mr.ApplicationType}
	reports, err := c.apps.List(c.ctx, match)
	if err == nil {
		c.printJobs(reports)
	}
	return err
}

func (c *call) printJobs(reports []*yarnpb.Report) {
	const format = "%23s\t%40.40s\t%10s\t%14s\t%12s\t%12s\t%10s\t%15s\t%15s\t%8s\t%8s\t%10s\t%10s"
	c.printf("Total jobs:%d\n", len(reports))
	c.row(format, "JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority",
		"UsedContainers", "RsvdContainers", "UsedMem", "RsvdMem", "NeededMem", "AM info")
	for _, r := range reports {
		containers, memory := unknown, unknown
		if r.FinishedMs == 0 {
			containers, memory = fmt.Sprint(r.Usage.GetContainers()), fmt.Sprint(r.Usage.GetHeld().GetMemoryMb(), "M")
		}
		c.row(format, mr.JobOf(r.Application), r.Name, jobState(r), r.SubmittedMs, r.User, r.Queue, jobPriority(r),
			containers, unknown, memory, unknown, unknown, r.TrackingUrl)
	}
	c.noteWaits(reports, mr.JobOf)
}

func (c *call) job() (*history.Job, error) {
	id, err := applicationOf("job", c.operands[0])
	if err != nil {
		return nil, err
	}
	job, err := history.Reader{Applications: c.apps, Files: client.Config{Settings: c.overrides}}.Job(c.ctx, id.String())
	return job, withRemedy(err)
}

// completion is the share of a phase that is done. A job that has succeeded is complete, even without reducers.
func completion(r *yarnpb.Report, phase *mrpb.Phase) string {
	switch {
	case r.State == yarnpb.State_SUCCEEDED:
		return javaFloat(1)
	case phase == nil:
		return unknown
	}
	return javaFloat(float32(phase.Percent) / 100)
}

func showJob(c *call) error {
	found, err := c.job()
	if err != nil {
		return err
	}
	r, job, id := found.Report, found.Status, mr.JobOf(found.Report.Application)
	known := func(value any) any {
		if job == nil {
			return unknown
		}
		return value
	}
	failure := ""
	if r.State == yarnpb.State_FAILED || r.State == yarnpb.State_KILLED {
		failure = r.Status.GetDiagnostics()
	}
	c.printf("\nJob: %s\nJob File: %s\nJob Tracking URL : %s\nUber job : %v\n", id, cmp.Or(found.SettingsFile, unknown), r.TrackingUrl, known(job.GetUber()))
	c.printf("Number of maps: %v\nNumber of reduces: %v\n", known(job.GetMaps().GetTotal()), known(job.GetReduces().GetTotal()))
	c.printf("map() completion: %s\nreduce() completion: %s\n", completion(r, job.GetMaps()), completion(r, job.GetReduces()))
	c.printf("Job state: %s\nretired: false\nreason for failure: %s\n", jobState(r), setIn(failure))
	for _, each := range job.GetCounters() {
		each.Group, each.Name = oneLine(each.Group), oneLine(each.Name)
	}
	c.printf("%s\n", counter.Format(job.GetCounters()))
	for _, wait := range []string{r.Waiting, mastersWait(r)} {
		if wait != "" {
			c.notef("%s waits: %s", id, wait)
		}
	}
	if failures := job.GetFailures(); r.State == yarnpb.State_FAILED && len(failures) > 0 {
		cause, _, _ := strings.Cut(failures[0].Cause, "\n")
		c.notef("%s failed first: %s; see `gyarn logs -applicationId %s`", oneLine(failures[0].Attempt), oneLine(cause), r.Application)
	}
	if found.Unread != nil {
		c.notef("its history cannot be read: %v", found.Unread)
	}
	if job == nil && r.State == yarnpb.State_RUNNING {
		c.notef("its master has given no account of its tasks, only that it is %s done", percentDone(r))
	}
	return nil
}

// showCounter prints 0 for a counter that the job never raised, as Hadoop does, since scripts test for that.
func showCounter(c *call) error {
	job, err := c.job()
	if err != nil {
		return err
	}
	r, counters := job.Report, job.Status.GetCounters()
	switch id := mr.JobOf(r.Application); {
	case len(counters) > 0:
	case job.Unread != nil:
		return fmt.Errorf("the history of %s cannot be read: %w", id, job.Unread)
	case r.FinishedMs == 0:
		return fmt.Errorf("%s has no counters until it has succeeded; -status shows its progress", id)
	default:
		return fmt.Errorf("%s has ended as %s, and left no counters", id, r.State)
	}
	value, err := history.Counter(counters, c.operands[1], c.operands[2])
	if errors.Is(err, fault.Invalid) {
		return err
	}
	if c.printf("%d\n", value); err != nil {
		c.notef("%v", err)
	}
	return nil
}

func killJob(c *call) error {
	r, err := c.report("job", c.operands[0])
	if err != nil {
		return err
	}
	id, _ := yarn.ParseApplication(r.Application) // the resource manager made it
	job := mr.JobOf(r.Application)
	if r.FinishedMs == 0 {
		if r, err = c.kill(id); err != nil {
			return err
		}
		if r.State == yarnpb.State_KILLED {
			c.printf("Killed job %s\n", job)
			return nil
		}
	}
	c.printf(map[yarnpb.State]string{
		yarnpb.State_SUCCEEDED: "Could not kill the job %s, as it has already succeeded.\n",
		yarnpb.State_FAILED:    "Could not mark the job %s as killed, as it has already failed.\n",
		yarnpb.State_KILLED:    "The job %s has already been killed.\n",
	}[r.State], job)
	return &cli.Exit{Status: failed}
}
