package mapreduce_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"testing"

	mr "github.com/gdfs/gdfs/mapreduce"
)

func TestDriverMakesMovesAndFindsFiles(t *testing.T) {
	dir := t.TempDir()
	driver := mr.Driver(func(ctx context.Context, _ []string) error {
		files, err := mr.OpenFiles(ctx)
		if err != nil {
			return err
		}
		defer files.Close()
		for _, name := range []string{"/new/a", "/new/b"} {
			file, err := files.Create(dir + name)
			if err != nil {
				return err
			}
			if _, err := io.WriteString(file, name); errors.Join(err, file.Close()) != nil {
				t.Fatalf("cannot write %s: %v", name, err)
			}
		}
		if _, err := files.Create(dir + "/new/a"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("making a file twice: %v", err)
		}
		if err := files.Rename(dir+"/new/a", dir+"/new/b"); !errors.Is(err, fs.ErrExist) {
			t.Errorf("moving a file over another: %v", err)
		}
		if err := files.Rename(dir+"/new/a", dir+"/new/c"); err != nil {
			return err
		}
		if _, err := files.Stat(dir + "/new/a"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the former name: %v", err)
		}
		if names, err := files.Glob(dir + "/new/*"); !slices.Equal(names, []string{dir + "/new/b", dir + "/new/c"}) {
			t.Errorf("it finds %q, %v", names, err)
		}
		text, err := files.ReadFile(dir + "/new/c")
		if string(text) != "/new/a" {
			t.Errorf("it reads %q", text)
		}
		return err
	})
	if err := driver.Run(t.Context(), []string{"-jt", "local"}); err != nil {
		t.Fatal(err)
	}
}
