package program

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/mr"
)

// env links each of the program's names to this executable, and prints what puts them on PATH.
func env(_ context.Context, args []string) error {
	if err := parseFlags(`eval "$(gdfs env)"`, args, noFlags); err != nil {
		return err
	}
	home, err := conf.Home()
	if err != nil {
		return err
	}
	bin := filepath.Join(home, "bin")
	if err := linkNames(bin); err != nil {
		return err
	}
	fmt.Printf("export GDFS_HOME=%s\nexport HADOOP_CONF_DIR=%s\nexport PATH=%s:\"$PATH\"\n", quote(home), quote(conf.Dir(home)), quote(bin))
	return nil
}

func linkNames(bin string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(bin); err != nil {
		return err
	}
	for name := range identities() {
		link := filepath.Join(bin, name)
		// The program may be installed in this very directory.
		if info, err := os.Lstat(link); name == mr.ProgramFile || err == nil && info.Mode().IsRegular() {
			continue
		}
		if err := renameio.Symlink(self, link); err != nil {
			return err
		}
	}
	return nil
}

// quote makes text one word of a POSIX shell.
func quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-=") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
