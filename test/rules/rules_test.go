// Package rules holds the project's house rules, as tests.
package rules

import (
	"cmp"
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// sections says which files of internal/conf make each table of the settings' page.
var sections = []struct{ title, files string }{
	{"The cluster", "cluster joining"},
	{"Who gets in", "access"},
	{"Files and repair", "storage"},
	{"A datanode's disks", "disks"},
	{"Scheduling", "scheduling"},
	{"Containers", "containers nodedisks"},
	{"Jobs", "jobs"},
	{"Failures", "failures"},
	{"Formats of jobs", "formats"},
	{"Streaming", "streaming"},
	{"Java jobs", "java yarnclients"},
	{"The page cache", "pagecache"},
	{"Daemons' logs", "logging"},
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const path = "docs/settings.md"
	page, rows := read(t, path), map[string]string{}
	for _, key := range conf.Declarations() {
		rows[key.Name] = fmt.Sprintf("| `%s` | %s | %s |\n", key.Name, key.Default, key.Help)
	}
	want, _, _ := strings.Cut(page, "\n## ")
	for _, section := range sections {
		want += "\n## " + section.title + "\n\n| Key | Default | Meaning |\n|---|---|---|\n"
		for file := range strings.FieldsSeq(section.files) {
			for _, key := range regexp.MustCompile(`= declare\w*\("(.*?)"`).FindAllStringSubmatch(read(t, "internal/conf/"+file+".go"), -1) {
				want += rows[key[1]]
				delete(rows, key[1])
			}
		}
	}
	for name := range rows {
		t.Errorf("%s is declared in a file that no section lists", name)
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
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`).FindAllStringSubmatch(read(t, path), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(root + target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading %s", path, target, link[2])
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
