package conf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Declaration describes a key to people.
type Declaration struct {
	Name, Default, Help string
	check               func(string) error
	plain               func(string) string // gives a valid value without its unit
}

// declarations is filled while the package's variables are initialized, and never changes afterwards.
var declarations []Declaration

// Declarations lists all keys.
func Declarations() []Declaration { return slices.Clone(declarations) }

func declared(name string) (Declaration, bool) {
	for _, d := range declarations {
		if d.Name == name {
			return d, true
		}
	}
	return Declaration{}, false
}

func names() []string {
	var all []string
	for _, d := range declarations {
		all = append(all, d.Name)
	}
	return all
}

// Key is a setting whose values have type T.
type Key[T any] struct {
	Name     string
	fallback T
	parse    parser[T]
}

// A parser's error completes the sentence "give ...".
type parser[T any] func(string) (T, error)

// plain turns 32m into bytes, and 5s into the key's own unit.
func (parse parser[T]) plain(text string) string {
	if _, err := strconv.Atoi(text); err == nil {
		return text
	}
	value, _ := parse(text) // checked when it came in
	one, _ := parse("1")
	switch value := any(value).(type) {
	case int64:
		return fmt.Sprint(value)
	case time.Duration:
		return fmt.Sprint(int64(max(1, value/max(1, any(one).(time.Duration)))))
	}
	return text
}

func declare[T any](name, fallback string, parse parser[T], help string) Key[T] {
	return declareVerbatim(name, fallback, func(s string) (T, error) { return parse(strings.TrimSpace(s)) }, help)
}

// declareVerbatim is for a value in which white space counts.
func declareVerbatim[T any](name, fallback string, parse parser[T], help string) Key[T] {
	check := func(text string) error {
		_, err := parse(text)
		return err
	}
	declarations = append(declarations, Declaration{Name: name, Default: fallback, Help: help, check: check, plain: parse.plain})
	key := Key[T]{Name: name, parse: parse}
	if fallback != "" {
		key.fallback, _ = parse(fallback) // a test checks the defaults
	}
	return key
}

// Lookup returns the key's value in s, and whether s sets it.
func (k Key[T]) Lookup(s Settings) (T, bool) {
	text, set := s[k.Name]
	if !set {
		return k.fallback, false
	}
	value, _ := k.parse(text) // checked when it came in
	return value, true
}

// Get returns the key's value in s, or its default.
func (k Key[T]) Get(s Settings) T {
	value, _ := k.Lookup(s)
	return value
}
