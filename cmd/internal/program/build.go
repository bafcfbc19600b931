package program

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
)

func isGoFile(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".go") }

// build compiles a job into the home, always to the same place, where the go command leaves it alone while it is up to date.
func build(ctx context.Context, source string, isDir bool) (executable string, err error) {
	home, err := conf.Home()
	if err != nil {
		return "", err
	}
	if source, err = filepath.Abs(source); err != nil {
		return "", err
	}
	if entries, err := os.ReadDir(source); err == nil && !slices.ContainsFunc(entries, isGoFile) {
		return "", fmt.Errorf("%s has no .go files; give the directory of a job's package main, or run scripts with `gyarn streaming`", source)
	}
	dir, target := source, "."
	if !isDir {
		dir, target = filepath.Split(source)
	}
	executable = filepath.Join(home, "programs", fmt.Sprintf("%s-%.8x", filepath.Base(source), sha256.Sum256([]byte(source))))
	if _, err := os.Stat(executable); err != nil { // later builds find the libraries compiled
		fmt.Fprintf(os.Stderr, "gyarn: compiling %s, which can take a minute the first time\n", source)
	}
	// Without debug information there is a third less to ship; stack traces do not need it.
	compile := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", executable, target)
	compile.Dir, compile.Env, compile.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	switch err := compile.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s must be compiled, and `go` is not on PATH; install Go, or give the job's executable", source)
	case err != nil:
		return "", fmt.Errorf("%s does not compile; if Go cannot find a module, run there: go mod init myjob && "+
			"go mod edit -replace github.com/gdfs/gdfs=PATH/OF/YOUR/CLONE && go mod tidy", source)
	}
	if _, err := buildinfo.ReadFile(executable); err != nil {
		return "", fmt.Errorf("%s is not a program; a job is a package main that calls mapreduce.Main", source)
	}
	return executable, nil
}
