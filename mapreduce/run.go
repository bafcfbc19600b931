package mapreduce

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/master"
	"github.com/gdfs/gdfs/internal/mr/submit"
	"github.com/gdfs/gdfs/internal/mr/worker"
)

// Config says what a job runs on.
type Config struct {
	// Inputs are files, directories or patterns in the cluster's file system. A relative one starts at /user/NAME.
	Inputs []string
	// Sources are the inputs of the job's Mappers, by their names.
	Sources map[string]Source
	// Rows is for a job that makes its input up: its Mapper gets the numbers from 0 to Rows-1 from [Input.Rows].
	// mapreduce.job.maps says how many maps share them.
	Rows int64
	// Output is a directory that must not exist. It appears whole, with an empty _SUCCESS, or not at all.
	Output string

	// Files and Archives are side files, beside any from -files and -archives: local paths or hdfs:// URIs, each
	// with an optional #name. See [Task.SideFile].
	Files, Archives []string
	// Settings are Hadoop's, such as mapreduce.job.reduces, or the job's own. They win over those given with -D.
	Settings map[string]string
	// Local runs the job in this process, on this host's files, as mapreduce.framework.name=local does.
	Local bool
	// Log gets the job's progress and counters, in Hadoop's words. The default is standard error.
	Log io.Writer
}

// Source is the input of one of a job's Mappers.
type Source struct {
	Inputs []string
	Format Format // unset, the job's
}

// Result describes a job that has succeeded.
type Result struct {
	// ID is such as job_1798877250000_0001.
	ID string
	// Counters holds each counter by its group and then its name. It is empty only if every master died as the job ended.
	Counters map[string]map[string]int64
}

type overridesKey struct{}

// overridesOf returns the settings of the command line, or nil outside a driver.
func overridesOf(ctx context.Context) conf.Settings {
	overrides, _ := ctx.Value(overridesKey{}).(conf.Settings)
	return overrides
}

// Setting returns what the driver's command line gives for a key, or "". ctx is the driver's.
func Setting(ctx context.Context, key string) string { return overridesOf(ctx).With(nil)[key] }

func (r *Registered) request(ctx context.Context, config Config) (submit.Request, error) {
	settings := overridesOf(ctx).With(config.Settings).With(r.input.asInput()).With(r.output.asOutput())
	if config.Local {
		settings[conf.Framework.Name] = conf.LocalFramework
	}
	if !r.reduces {
		settings[conf.Reduces.Name] = "0"
	}
	submit.AddToList(settings, conf.SideFiles, config.Files...)
	submit.AddToList(settings, conf.SideArchives, config.Archives...)
	request := submit.Request{
		Job: r.name, Jobs: lookUp, Inputs: config.Inputs, Sources: map[string]submit.Source{}, Rows: config.Rows, Output: config.Output,
		Settings: settings, OwnPartitions: r.ownPartitions, Combines: r.combines, SpreadKeys: r.spreadKeys,
		Log: cmp.Or[io.Writer](config.Log, os.Stderr),
	}
	for name, source := range config.Sources {
		if name == "" || !r.mappers[name] {
			return request, fmt.Errorf("job %s has no mapper for the source %q", r.name, name)
		}
		request.Sources[name] = submit.Source{Inputs: source.Inputs, Settings: source.Format.asInput()}
	}
	switch {
	case overridesOf(ctx) == nil && conf.Framework.Get(settings) != conf.LocalFramework: // each container would run the driver, and submit the job again
		return request, fmt.Errorf("job %s must be run from a driver that mapreduce.Main has called, with that driver's context, or with Config.Local", r.name)
	case (len(config.Inputs) > 0 || config.Rows > 0) && !r.mappers[""]:
		return request, fmt.Errorf("job %s has only named Mappers; give their input as Config.Sources", r.name)
	case r.totalOrder:
		sampler, err := r.create()
		request.Sample = sampler.sample
		return request, err
	}
	return request, nil
}

// Run runs the job, and returns when it has ended. If ctx ends first, the job is killed.
// Unless the job is local, ctx must be the one that Main gave the driver, or derive from it.
func (r *Registered) Run(ctx context.Context, config Config) (*Result, error) {
	request, err := r.request(ctx, config)
	if err != nil {
		return nil, err
	}
	ended, err := submit.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	result := &Result{ID: ended.ID, Counters: map[string]map[string]int64{}}
	for _, c := range ended.Counters {
		group := strings.TrimSpace(c.Group)
		if result.Counters[group] == nil {
			result.Counters[group] = map[string]int64{}
		}
		result.Counters[group][strings.TrimSpace(c.Name)] = c.Value
	}
	return result, nil
}

// Command is the Driver of a program that runs just this job, and whose arguments are INPUT... OUTPUT.
func (r *Registered) Command(ctx context.Context, args []string) error {
	if err := CheckArgs(args, 2, -1, r.name+" [-D key=value]... <in> [<in>...] <out>"); err != nil {
		return err
	}
	_, err := r.Run(ctx, Config{Inputs: args[:len(args)-1], Output: args[len(args)-1]})
	return err
}

// CheckArgs returns the error of [Usage] unless there are from least to most arguments, of which none looks like an option.
// A most of -1 is no limit.
func CheckArgs(args []string, least, most int, usage string) error {
	if len(args) < least || most >= 0 && len(args) > most {
		return Usage(usage)
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			return cli.Usagef("%s: %s is not an option; settings are given as -D key=value", strings.Fields(usage + " job")[0], arg)
		}
	}
	return nil
}

// Usage returns the error with which a driver prints "Usage: " and the text, and exits with 2.
func Usage(text string) error { return cli.Usagef("Usage: %s", text) }

// Driver is the part of a program that runs on the user's host, and runs jobs. args is the command line without
// its generic options (-D, -conf, -fs, -jt, -files, -archives, -libjars), which apply to every job.
// ctx ends when the user interrupts.
type Driver func(ctx context.Context, args []string) error

// Main runs the program and exits. On the user's host it calls driver, and prints any error. In a container it does
// the container's work. So call it first in main, and do in the driver what should happen only once.
func Main(driver Driver) { cli.Main(filepath.Base(os.Args[0]), driver.Run) }

// Run is Main for a program with commands of its own: it does not exit, and takes the arguments after the program's name.
func (driver Driver) Run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 1 && args[0] == mr.MasterCommand:
		return master.Main(ctx, lookUp)
	case len(args) == 2 && args[0] == mr.WorkerCommand:
		return worker.Main(ctx, lookUp, args[1])
	}
	overrides, args, err := submit.CutOptions(args)
	if err != nil {
		return err
	}
	return driver(context.WithValue(ctx, overridesKey{}, overrides), args)
}
