package conf

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/durable"
)

// siteFiles lists the files in the order that they are read, and the keys that belong in each.
var siteFiles = []struct{ name, prefix string }{
	{"core-site.xml", ""},
	{"hdfs-site.xml", "dfs."},
	{"yarn-site.xml", "yarn."},
	{"mapred-site.xml", "mapreduce."},
}

func sitePaths(dir string) (paths []string) {
	for _, file := range siteFiles {
		paths = append(paths, filepath.Join(dir, file.name))
	}
	return paths
}

// ReadDir reads the site files of dir. Missing ones are empty.
func ReadDir(dir string) (Settings, error) { return readFiles(sitePaths(dir)...) }

// ReadFile reads one site file. A missing one is empty.
func ReadFile(path string) (Settings, error) { return readFiles(path) }

func readFiles(paths ...string) (Settings, error) {
	written, err := load(paths)
	if err != nil {
		return nil, err
	}
	byFile := map[string]Settings{}
	for _, path := range paths {
		byFile[path] = Settings{}
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		path, text := written[name].path, written.value(name)
		if err := check(name, text); err == nil {
			byFile[path][name] = text
		} else if strings.TrimSpace(text) != "" { // an empty <value> leaves the default, as in Hadoop
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	all := Settings{}
	for _, path := range paths { // one by one, since a former name in a later file wins too
		all = all.With(byFile[path])
	}
	return all, nil
}

// definitions has, for each name, the property that holds: the last one read, or the first that is final.
type definitions map[string]definition

type definition struct {
	property
	path string
}

func load(paths []string) (definitions, error) {
	written := definitions{}
	for _, path := range paths {
		file, err := parseSiteFile(path)
		if err != nil {
			return nil, err
		}
		for _, p := range file.properties {
			if !written[p.Name].final {
				written[p.Name] = definition{p, path}
			}
		}
	}
	return written, nil
}

var variable = regexp.MustCompile(`\$\{[^${} ]+\}`)

// maxSubstitutions ends a value that refers to itself.
const maxSubstitutions = 100

// value replaces each ${variable} that is known, and those that its value has in turn.
func (d definitions) value(name string) string {
	text, left := d[name].Value.Text, maxSubstitutions
	for before := ""; text != before; {
		before, text = text, variable.ReplaceAllStringFunc(text, func(found string) string {
			if value, known := d.variable(found[2 : len(found)-1]); known && left > 0 {
				left--
				return value
			}
			return found
		})
	}
	return text
}

func (d definitions) variable(name string) (value string, known bool) {
	if rest, found := strings.CutPrefix(name, "env."); found {
		rest, fallback, hasFallback := strings.Cut(rest, "-")
		rest, evenIfEmpty := strings.CutSuffix(rest, ":")
		if value, known = os.LookupEnv(rest); hasFallback && (!known || evenIfEmpty && value == "") {
			return fallback, true
		}
		return value, known
	}
	switch name {
	case "user.name":
		return Account(), true
	case "user.home":
		return os.LookupEnv("HOME")
	}
	written, known := d[name]
	return written.Value.Text, known
}

// UpdateDir stores settings in the site files of dir: each in the file that has it now, or else where Hadoop keeps it.
// A file that would not change is left alone.
func UpdateDir(dir string, settings Settings) error {
	paths := sitePaths(dir)
	written, err := load(paths)
	if err != nil {
		return err
	}
	pending := maps.Clone(settings)
	for i, path := range slices.Backward(paths) { // the first file takes any key
		changes := Settings{}
		for name, value := range pending {
			old, stored := written[name]
			if stored && old.path != path || !stored && !strings.HasPrefix(name, siteFiles[i].prefix) {
				continue
			}
			delete(pending, name)
			if !stored || written.value(name) != value {
				changes[name] = value
			}
		}
		if err := UpdateFile(path, changes); err != nil {
			return err
		}
	}
	return nil
}

// RemoveFromDir takes some keys out of the site files of dir, and keeps the rest as it is.
func RemoveFromDir(dir string, names ...string) error {
	for _, path := range sitePaths(dir) {
		file, err := parseSiteFile(path)
		if err != nil {
			return err
		}
		text := file.text
		for _, p := range slices.Backward(file.properties) {
			if slices.Contains(names, p.Name) {
				text = slices.Concat(bytes.TrimRight(text[:p.start], " \t\r\n"), text[p.end:])
			}
		}
		if len(text) < len(file.text) {
			if err := durable.WriteFile(path, text); err != nil {
				return err
			}
		}
	}
	return nil
}
