// Package rules holds the project's house rules, as tests.
package rules

import (
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
)

const (
	root   = "../../"
	module = "github.com/gdfs/gdfs/"
)

var update = flag.Bool("update", false, "rewrite the generated pages")

func files(t *testing.T, suffix string) (paths []string) {
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s files: %v", suffix, err)
	}
	return paths
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(root + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLayers(t *testing.T) {
	const daemons = `^(namenode|datanode|resourcemanager|nodemanager)`
	rules := []struct{ why, importer, imported string }{
		{"only cmd and tests import a daemon", `^(client|mapreduce|examples|internal|proto)/`, daemons},
		{"the engine never imports the typed API", `^internal/`, `^mapreduce`},
		{"the scheduling daemons know nothing of MapReduce", `^(resourcemanager|nodemanager)/`, `^(mapreduce|internal/mr)`},
		{"examples use the public API alone", `^examples/`, `^internal/`},
	}
	for _, path := range files(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, read(t, path), parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			for _, rule := range rules {
				if ours && !strings.HasSuffix(path, "_test.go") &&
					regexp.MustCompile(rule.importer).MatchString(path) && regexp.MustCompile(rule.imported).MatchString(imported) {
					t.Errorf("%s imports %s, but %s", path, imported, rule.why)
				}
			}
		}
	}
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const path, head = "docs/settings.md", "| Key | Default | Meaning |\n|---|---|---|\n"
	page := read(t, path)
	want, _, _ := strings.Cut(page, head)
	want += head
	for _, key := range conf.Declarations() {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", key.Name, key.Default, key.Help)
	}
	if *update {
		if err := os.WriteFile(root+path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Errorf("%s is out of date; run `go test ./test/rules -update`", path)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, path := range files(t, ".md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(read(t, path), -1) {
			if _, err := os.Stat(filepath.Join(root, filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
