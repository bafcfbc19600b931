// Package submit is a job's client: it plans the job, stages it, submits it and follows it to its end.
package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/shuffle"
	"github.com/gdfs/gdfs/internal/mr/store"
	"github.com/gdfs/gdfs/internal/progress"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Request is a job to run.
type Request struct {
	Job      string   // as registered in this program
	Inputs   []string // as typed: patterns, and lists of them with commas
	Output   string
	Settings conf.Settings // over those of the site
	Log      io.Writer
	// OwnPartitions is for a job with a partitioner of its own, whose reducers must not take several partitions each.
	OwnPartitions bool
	// Combines is for a job with a combiner, whose shuffle is likely to be small.
	Combines bool
	// SpreadKeys lets a total order divide a frequent key among reducers.
	SpreadKeys bool

	Jobs    mr.Jobs           // for a local job
	Sources map[string]Source // more input, by a name that its splits carry
	Rows    int64             // more input: this many row numbers, in splits that have no ranges
	Sample  Sampler           // if set, the job's settings get the bounds of a total order
}

// Source is input with settings of its own.
type Source struct {
	Inputs   []string
	Settings conf.Settings
}

// Result is a job that has been submitted and has ended.
type Result struct {
	ID       string
	Counters []*mrpb.Counter
}

// cleanupPatience bounds what is done after the user has asked to stop.
const cleanupPatience = 10 * time.Second

type submission struct {
	Request
	store        store.Store
	fsys         *client.FS // nil for a local job
	applications *client.Applications
	footer       *progress.Footer // around Log, on a cluster
	job          *mrpb.Job
	jobFile      *yarnpb.LocalFile
	sideFiles    []client.SideFile
}

// Complete returns the settings that a job runs with. One that is told here to be local owes nothing to the site's, so it runs alike anywhere.
func Complete(overrides conf.Settings) (conf.Settings, error) {
	if conf.Framework.Get(overrides) == conf.LocalFramework {
		return conf.Settings{}.With(overrides), overrides.Check()
	}
	return conf.LoadWith(overrides)
}

// Run returns when the job has ended. If ctx ends first, it kills the job.
func Run(ctx context.Context, request Request) (_ Result, err error) {
	s := &submission{Request: request}
	for _, source := range s.Sources {
		if err := source.Settings.Check(); err != nil {
			return Result{}, err
		}
	}
	if s.Settings, err = Complete(request.Settings); err != nil {
		return Result{}, err
	}
	if conf.Framework.Get(s.Settings) == conf.LocalFramework {
		return s.runLocally(ctx)
	}
	s.footer = progress.NewFooter(s.Log)
	s.Log = s.footer
	config := client.Config{Settings: s.Settings, Waiting: func(reason string) { s.logf("client.Proxy", "%s", reason) }}
	if s.fsys, err = client.NewFS(config); err != nil {
		return Result{}, err
	}
	defer s.fsys.Close()
	if s.applications, err = client.NewApplications(config); err != nil {
		return Result{}, err
	}
	defer s.applications.Close()
	s.fsys = s.fsys.WithContext(ctx)
	s.store = store.Cluster(s.fsys, s.Settings)

	var staging *client.Staging
	err = s.plan(ctx, func() (id string, cores int, err error) {
		if staging, err = s.applications.Stage(ctx, s.fsys); err != nil {
			return "", 0, err
		}
		cores, err = s.usableCores(staging.Nodes)
		return mr.JobOf(staging.Application), cores, err
	})
	if err != nil {
		return Result{}, err
	}
	s.considerUber()
	s.considerDropBehind(staging.Nodes)
	defer staging.Close()
	if err := s.stage(ctx, staging); err != nil {
		s.removeStaging(ctx)
		return Result{}, fmt.Errorf("cannot stage the job beside its output: %w", err)
	}
	return s.follow(ctx, s.application(staging.Application))
}

// usableCores returns how many maps can run at once. It refuses a job that could only wait.
func (s *submission) usableCores(nodes []*yarnpb.Node) (cores int, err error) {
	var largest, total int64
	for _, node := range nodes {
		largest, total = max(largest, node.Capacity.MemoryMb), total+node.Capacity.MemoryMb
		cores += int(min(node.Capacity.Vcores, node.Capacity.MemoryMb/int64(conf.MapMemory.Get(s.Settings))))
	}
	fits := func(key conf.Key[int], room int64) error {
		if wanted := int64(key.Get(s.Settings)); wanted > room {
			return fmt.Errorf("%s is %d, and no node has room for more than %d; lower it, or raise %s", key.Name, wanted, room, conf.NodeMemory.Name)
		}
		return nil
	}
	besideMaster := min(largest, total-int64(conf.MasterMemory.Get(s.Settings)))
	return cores, cmp.Or(fits(conf.MasterMemory, largest), fits(conf.MapMemory, besideMaster), fits(conf.ReduceMemory, besideMaster))
}

func (s *submission) stage(ctx context.Context, staging *client.Staging) error {
	staging.Dir = s.job.Staging
	if err := staging.MakeDir(ctx); err != nil {
		return err
	}
	dir := path.Join(mr.MasterDir(s.job.Staging, 0), mr.OutputDir)
	if err := s.fsys.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	output, err := s.fsys.Info(dir)
	if err != nil {
		return err
	}
	s.job.OutputId = output.ID()
	if s.job.Program, err = staging.Program(ctx, mr.ProgramFile); err != nil {
		return err
	}
	if s.job.SideFiles, err = staging.SideFiles(ctx, s.sideFiles); err != nil {
		return err
	}
	s.job.Settings = maps.Clone(s.job.Settings)
	delete(s.job.Settings, conf.Credential.Name) // each container has its own
	encoded, err := proto.Marshal(s.job)
	if err != nil {
		return err
	}
	s.jobFile, err = staging.File(ctx, mr.JobFile, encoded)
	return err
}

// removeStaging is for a job that the resource manager may never have heard of. For any other, that does it.
func (s *submission) removeStaging(ctx context.Context) {
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	if err := s.fsys.WithContext(ctx).RemoveAll(s.job.Staging); err != nil && !errors.Is(err, fs.ErrPermission) {
		s.logf("mapreduce.JobSubmitter", "Could not remove %s: %v", s.job.Staging, err)
	}
}

func (s *submission) application(id string) *yarnpb.Submission {
	size := s.masterSize()
	master := mr.Launch("MRAppMaster", s.job, int(size.MemoryMb), mr.MasterCommand)
	master.MemorySetting, master.ServiceData = conf.MasterMemory.Name, shuffle.ServiceData(s.job.Id, s.job.ShuffleKey)
	master.Files = append(master.Files, s.jobFile)
	return &yarnpb.Submission{
		Application: id, Name: cmp.Or(conf.JobName.Get(s.Settings), s.Job), Type: mr.ApplicationType, Master: master, Scratch: s.job.Staging,
		MasterSize: size, Product: &yarnpb.Product{Path: s.job.Output, FileId: s.job.OutputId},
		MaxAttempts: int32(conf.MasterAttempts.Get(s.Settings)),
		Queue:       conf.JobQueue.Get(s.Settings), Priority: int32(conf.JobPriority.Get(s.Settings)),
	}
}

// logf prints a line as Hadoop's client does.
func (s *submission) logf(class, format string, args ...any) {
	fmt.Fprintf(s.Log, "%s INFO %s: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), class, fmt.Sprintf(format, args...))
}
