package history

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestMain(m *testing.M) { minicluster.Main(m) }

// retried is the history of job_1_0001, whose one map succeeds at its second attempt.
//
//go:embed testdata/retried.jhist
var retried string

const (
	historyDir = "/tmp/hadoop-yarn/staging/history/done_intermediate/"
	stagingDir = "/tmp/hadoop-yarn/staging/ana/.staging/"
)

type fixture struct {
	*testing.T
	*Service
	cluster *minicluster.Cluster
	fsys    *client.FS
}

func start(t *testing.T) fixture {
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 1, ResourceManagers: 1, NodeManagers: 1}, nil)
	service, err := NewService(daemon.Config{Settings: cluster.Settings, Log: slog.Default()})
	f := fixture{t, service, cluster, cluster.FS(cluster.ClientConfig(nil))}
	f.must(err)
	t.Cleanup(func() { service.applications.Close() })
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) put(name, text string) {
	f.Helper()
	f.must(f.fsys.Upload(name, strings.NewReader(text), client.CreateOptions{Parents: true, Replace: true}))
	if user, _, inDir := strings.Cut(strings.TrimPrefix(name, historyDir), "/"); inDir && user != "" {
		f.must(errors.Join(f.fsys.Chown(name, user, ""), f.fsys.Chown(historyDir+user, user, "")))
	}
}

// retriedBy is retried, as a job of that user's.
func retriedBy(user string) string { return strings.ReplaceAll(retried, `"ana"`, strconv.Quote(user)) }

// submit returns a job whose master does nothing.
func (f fixture) submit() yarn.ApplicationID {
	reply, err := f.applications.New(f.Context())
	f.must(err)
	_, err = f.applications.Submit(f.Context(), &yarnpb.Submission{
		Application: reply.Application, Type: mr.ApplicationType, MaxAttempts: 1,
		Master: &yarnpb.Launch{Command: []string{"sleep", "600"}}, MasterSize: &yarnpb.Resource{MemoryMb: 64},
	})
	f.must(err)
	id, _ := yarn.ParseApplication(reply.Application)
	return id
}

func jobID(id yarn.ApplicationID) *hadooppb.JobID {
	return &hadooppb.JobID{Application: hadoopyarn.ApplicationID(id)}
}

func asOwner(t *testing.T) context.Context { return auth.WithPeer(t.Context(), auth.Owner) }

func TestHistoryOutlivesTheApplicationsRecord(t *testing.T) {
	f, call, job := start(t), hadooprpc.Call{}, jobID(yarn.ApplicationID{Time: 1, Sequence: 1})
	f.put(historyDir+"al/job_1_00010-1000.jhist", "another job's")
	if reply, err := f.jobReport(asOwner(t), call, &hadooppb.JobRequest{Job: job}); err != nil || reply.Report != nil {
		t.Fatalf("an unknown job gives %v, %v", reply, err)
	}
	f.put(historyDir+"ana/job_1_0001-1000.jhist", retried)
	f.put(historyDir+"ana/job_1_0001-1000.jhist_tmp", "Avro")

	report, err := f.jobReport(asOwner(t), call, &hadooppb.JobRequest{Job: job})
	f.must(err)
	if r := report.Report; r.GetState() != hadooppb.JobReport_SUCCEEDED || r.GetUser() != "ana" || r.GetName() != "count words" || r.GetFinishedMs() != 1900 {
		t.Errorf("report: %v", r)
	}
	f.put(historyDir+"ana/job_1_0001_conf.xml", "<configuration><property><name>a.secret</name><value>x</value></property></configuration>")
	stranger := auth.WithPeer(t.Context(), auth.Peer{Role: auth.User, Name: "stranger"})
	if _, err := f.counters(stranger, call, &hadooppb.JobRequest{Job: job}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user has got %v", err)
	}
	recalled, err := f.reader().Job(t.Context(), "application_1_0001")
	f.must(err)
	if c := recalled.Chronicle(); len(c.Attempts) != 2 || c.Notes[0] != "poisoned" || c.Attempts[1].TookMs != 200 || c.Attempts[1].Number != 1 || c.Attempts[1].Container != 3 {
		t.Errorf("chronicle: %v", c)
	}
	if settings, err := f.reader().Settings(t.Context(), recalled); err != nil || settings["a.secret"] != "(hidden)" {
		t.Errorf("settings: %v, %v", settings, err)
	}
	counters, err := f.counters(asOwner(t), call, &hadooppb.JobRequest{Job: job})
	f.must(err)
	group := counters.Counters.Groups[0].Group
	if c := group.Counters[0].Counter; group.GetName() != "Count$Words" || c.GetName() != "SKIPPED" || c.GetValue() != 1<<53+1 {
		t.Errorf("counters: %v", group)
	}
	tasks, err := f.taskReports(asOwner(t), call, &hadooppb.TaskReportsRequest{Job: job, Type: hadooppb.TaskID_MAP.Enum()})
	f.must(err)
	if len(tasks.Reports) != 1 || tasks.Reports[0].GetState() != hadooppb.TaskReport_SUCCEEDED || tasks.Reports[0].SuccessfulAttempt.GetNumber() != 1 {
		t.Errorf("tasks: %v", tasks)
	}
	for first, want := range []hadooppb.Completion_Status{hadooppb.Completion_FAILED, hadooppb.Completion_SUCCEEDED} {
		page, err := f.completions(asOwner(t), call, &hadooppb.CompletionsRequest{Job: job, First: new(int32(first)), Most: new(int32(1))})
		f.must(err)
		if len(page.Completions) != 1 || page.Completions[0].GetStatus() != want {
			t.Fatalf("events from %d: %v", first, page)
		}
		why, err := f.diagnostics(asOwner(t), call, &hadooppb.DiagnosticsRequest{Attempt: page.Completions[0].Attempt})
		if err != nil || (strings.Join(why.Diagnostics, "") == "poisoned") != (want == hadooppb.Completion_FAILED) {
			t.Errorf("diagnostics of attempt %d: %v, %v", first, why, err)
		}
	}
}

func TestHistoryOfAForgottenJobCannotBeForged(t *testing.T) {
	f, id := start(t), yarn.ApplicationID{Time: 1, Sequence: 1}
	recall := func(asker string) (*Job, error) {
		return f.recall(auth.WithPeer(t.Context(), auth.Peer{Role: auth.User, Name: asker}), id)
	}
	const file = "/job_1_0001-1000.jhist"
	for name, forge := range map[string]func(){
		"in the forger's directory": func() { f.put(historyDir+"abe"+file, retried) },
		"planted in hers": func() {
			f.put(historyDir+"ana"+file, retried)
			f.must(f.fsys.Chown(historyDir+"ana"+file, "abe", ""))
		},
		"moved about in a directory of her name": func() {
			f.put(historyDir+"ana"+file, retried)
			f.must(f.fsys.Chown(historyDir+"ana", "abe", ""))
		},
	} {
		forge()
		if job, err := recall("ana"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a file %s gives %v, %v", name, job, err)
		}
		f.must(f.fsys.RemoveAll(historyDir))
	}

	f.put(historyDir+"abe"+file, retriedBy("abe"))
	_, err := recall("abe") // before she has any
	f.must(err)
	f.put(historyDir+"ana"+file, retried)
	for _, rival := range []string{"no history", retried, retriedBy("abe")} {
		f.put(historyDir+"abe"+file, rival)
		_, _ = recall("abe") // which must not be remembered for her
		if job, err := recall("ana"); err != nil || !strings.HasSuffix(job.file, "ana"+file) {
			t.Errorf("beside %.20q she gets %v, %v", rival, job, err)
		}
	}
	if _, err := f.recall(asOwner(t), id); err == nil || !strings.Contains(err.Error(), "abe, ana") {
		t.Errorf("an administrator gets %v", err)
	}
}

func TestFailedJobIsFailedWhateverItsHistoryFile(t *testing.T) {
	f := start(t)
	id := f.submit()
	attempt := yarn.AttemptID{Application: id, Number: 1}.String()
	for report, err := range f.applications.Watch(t.Context(), id.String()) {
		if f.must(err); report.Master != nil {
			break
		}
	}
	conn, err := rpc.Dial(nil, f.cluster.ResourceManagers[0].Service)
	f.must(err)
	defer conn.Close()
	session, err := yarnpb.NewMastersClient(conn).Allocate(t.Context())
	f.must(err)
	f.must(session.Send(&yarnpb.MasterUpdate{Attempt: attempt, Registration: &yarnpb.Registration{Host: "master"}}))
	for report, err := range f.applications.Watch(t.Context(), id.String()) {
		if f.must(err); report.Registration != nil {
			break
		}
	}
	_, err = yarnpb.NewMastersClient(conn).Finish(t.Context(), &yarnpb.FinishRequest{Attempt: attempt})
	f.must(err)

	request := &hadooppb.JobRequest{Job: jobID(id)}
	for _, file := range []struct{ text, complaint string }{
		{"", ""}, {"Avro-Binary\n\x00", "jhist.format=json"}, {retried[:len(retried)-20], "line 13"}, {retriedBy(conf.User()), ""},
	} {
		if file.text != "" {
			f.put(historyDir+conf.User()+"/"+mr.JobOf(id.String())+"-1000.jhist", file.text)
		}
		if reply, err := f.jobReport(asOwner(t), hadooprpc.Call{}, request); reply.GetReport().GetState() != hadooppb.JobReport_FAILED {
			t.Errorf("with %.20q: %v, %v", file.text, reply, err)
		}
		if _, err := f.counters(asOwner(t), hadooprpc.Call{}, request); (err == nil) != (file.complaint == "") ||
			err != nil && !strings.Contains(err.Error(), file.complaint) {
			t.Errorf("the counters of %.20q: %v", file.text, err)
		}
	}
}

func TestOldHistoryGoesButNoFileOfARunningJob(t *testing.T) {
	f := start(t)
	running := stagingDir + mr.JobOf(f.submit().String())
	kept := map[string]bool{
		historyDir + "ana/job_1_0001-1000.jhist": false, historyDir + "ana/job_1_0001_conf.xml": false, stagingDir + "job_1_0002": false,
		historyDir + "ana/notes": true, historyDir + "stray": true, running: true,
	}
	for name := range kept {
		f.put(name, "")
		f.must(f.fsys.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	for _, young := range []string{historyDir + "ana/job_1_0003-1000.jhist", stagingDir + "job_1_0004"} {
		f.put(young, "")
		kept[young] = true
	}
	f.must(f.reader().tidy(t.Context(), time.Now().Add(-time.Hour)))
	for name, want := range kept {
		if _, err := f.fsys.Info(name); errors.Is(err, fs.ErrNotExist) == want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestJavaKnowsEachOfTheEnginesCountersByAConstant(t *testing.T) {
	set := counter.Set{counter.DFSBytesRead: 1, counter.LocalBytesWritten: 1, {Group: "mine", Name: "own"}: 1}
	for _, name := range byConstant {
		set[name] = 1
	}
	for _, c := range set.List() {
		java := inJava(c)
		if Displayed(java.Group, java.Name) != (counter.Name{Group: c.Group, Name: c.Name}) || strings.HasPrefix(java.Group, classes) == (c.Group == "mine") {
			t.Errorf("%v is %v in Java", c, java)
		}
	}
}

func FuzzHistoryFile(f *testing.F) {
	f.Add(retried)
	f.Add(strings.ReplaceAll(retried, `"finishedMaps":1`, `"finishedMaps":-1`))
	f.Fuzz(func(t *testing.T, text string) {
		if job, err := parse(strings.NewReader(text)); err == nil && job.Report.State < yarnpb.State_SUCCEEDED {
			t.Errorf("a history without a verdict is taken: %v", job.Report)
		}
	})
}
