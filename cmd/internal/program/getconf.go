package program

import (
	"context"
	"flag"
	"fmt"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
)

func getconf(_ context.Context, args []string) error {
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return err
	}
	const usage = "gdfs getconf -confKey KEY"
	var key string
	if err := parseFlags(usage, args, func(flags *flag.FlagSet) { flags.StringVar(&key, "confKey", "", "the setting to print") }); err != nil {
		return err
	}
	if key == "" {
		return cli.Usagef("Usage: %s", usage)
	}
	settings, err := conf.Load()
	if err != nil {
		return err
	}
	value, _ := settings.With(overrides).Lookup(key)
	if value == "" {
		return &cli.Exit{Status: 255, Text: fmt.Sprintf("Configuration %s is missing.", key)}
	}
	fmt.Println(value)
	return nil
}
