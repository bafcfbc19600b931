package program

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr/streaming"
	"github.com/gdfs/gdfs/internal/mr/submit"
)

// stream runs a streaming job.
func stream(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		return cli.Usagef("%s", streaming.Usage)
	case cli.IsHelp(args[0]), slices.Contains(args, "-help"), slices.Contains(args, "-info"):
		fmt.Println(streaming.Usage)
		return nil
	}
	site, err := conf.Load()
	if err != nil {
		return err
	}
	settings, args, err := submit.CutOptions(args)
	if err != nil {
		return err
	}
	plan, err := streaming.Parse(args, settings, site, os.Stderr)
	if err != nil {
		return cli.Usagef("streaming: %v", err)
	}
	_, err = submit.Run(ctx, submit.Request{Job: streaming.JobName, Inputs: plan.Inputs, Output: plan.Output, Settings: plan.Settings, Log: os.Stderr})
	return err
}

// isStreaming also knows the jar that comes with Hadoop, whose name has had several forms.
func isStreaming(name string) bool {
	matched, _ := filepath.Match("hadoop-*streaming*.jar", filepath.Base(name))
	return matched || name == "streaming"
}
