// Package conf holds settings: Hadoop's keys, its *-site.xml files and its -D options.
//
// Every key that this program reads is declared once, in the file of its subject. Values are checked where they come in
// (ReadFile, Set, Check), so reading one cannot fail. Unknown keys pass through, for jobs and Java clients.
package conf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/spell"
)

// Settings maps keys to values, as text.
type Settings map[string]string

// With returns a copy of s in which the overrides win.
func (s Settings) With(overrides Settings) Settings {
	merged := make(Settings, len(s)+len(overrides))
	maps.Copy(merged, s)
	for old, name := range formerNames {
		if value, set := overrides[old]; set {
			merged[name] = value
		}
	}
	maps.Copy(merged, overrides)
	return merged
}

// Check returns an error for the first value that its key does not allow.
func (s Settings) Check() error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if err := check(name, s[name]); err != nil {
			return err
		}
	}
	return nil
}

func check(name, value string) error {
	if key, known := declared(cmp.Or(formerNames[name], name)); known {
		if err := key.check(value); err != nil {
			return fault.Invalid.Errorf("%s cannot be %q: give %v", name, value, err)
		}
	}
	return nil
}

// Lookup returns the value of any key, or the default of a declared one.
func (s Settings) Lookup(name string) (string, bool) {
	if value, set := s[name]; set {
		return value, true
	}
	key, known := declared(name)
	return key.Default, known
}

// Set takes one "key=value".
func (s Settings) Set(pair string) error {
	name, value, found := strings.Cut(pair, "=")
	if !found || name == "" {
		return fault.Invalid.Errorf("-D takes key=value, not %q", pair)
	}
	if err := check(name, value); err != nil {
		return err
	}
	s[name] = value
	return nil
}

// CutOverrides takes each "-D key=value" and "-Dkey=value" out of a command line, wherever it stands before a "--".
func CutOverrides(args []string) (overrides Settings, rest []string, err error) {
	overrides = Settings{}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return overrides, append(rest, args[i:]...), nil
		}
		pair, isOverride := strings.CutPrefix(args[i], "-D")
		if !isOverride {
			rest = append(rest, args[i])
			continue
		}
		if pair == "" && i+1 < len(args) {
			i++
			pair = args[i]
		}
		if err := overrides.Set(pair); err != nil {
			return nil, nil, err
		}
	}
	return overrides, rest, nil
}

// Warnings names each unknown key that looks like a slip for a declared one.
func (s Settings) Warnings() []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if _, known := declared(name); known || formerNames[name] != "" {
			continue
		}
		if meant := spell.Nearest(name, names()); meant != "" {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting and has no effect; did you mean %s?", name, meant))
		}
	}
	return warnings
}
