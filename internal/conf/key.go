package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/filemode"
)

// Declaration describes a key to people.
type Declaration struct {
	Name, Default, Help string
	check               func(string) error
	plain               func(string) string // gives a valid value without its unit
}

// declarations is filled while the variables of keys.go are initialized, and never changes afterwards.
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

func text(s string) (string, error) { return s, nil }

func list(s string) ([]string, error) {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' || r == '\t' }), nil
}

func boolean(s string) (bool, error) {
	value, err := strconv.ParseBool(s)
	if err != nil {
		return false, errors.New("true or false")
	}
	return value, nil
}

func integer(least, most int) parser[int] {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

// duration reads a number of units or, as Hadoop does, one with a unit of its own: 3s, 100ms.
func duration(unit time.Duration) parser[time.Duration] {
	return func(s string) (time.Duration, error) {
		if d, err := time.ParseDuration(s); err == nil && d >= time.Millisecond {
			return d, nil
		}
		n, err := integer(1, math.MaxInt32)(s)
		return time.Duration(n) * unit, err
	}
}

// CutSizeSuffix parts a size such as 128m into its digits and a power of two.
func CutSizeSuffix(size string) (digits string, shift int) {
	if last := len(size) - 1; last >= 0 {
		if i := strings.IndexByte("kmgtpe", size[last]|0x20); i >= 0 {
			return size[:last], 10 * (i + 1)
		}
	}
	return size, 0
}

// size reads bytes as Hadoop does: 134217728, or 128m.
func size(least, multiple int64) parser[int64] {
	return func(s string) (int64, error) {
		s, shift := CutSizeSuffix(s)
		n, err := strconv.ParseInt(s, 10, 64)
		switch {
		case err != nil || n < 0 || n > math.MaxInt64>>shift || n<<shift < least:
			return 0, fmt.Errorf("a size of at least %d bytes, such as 1048576 or 128m", least)
		case (n<<shift)%multiple != 0:
			return 0, fmt.Errorf("a multiple of %d", multiple)
		}
		return n << shift, nil
	}
}

func umask(s string) (fs.FileMode, error) {
	mask, ok := filemode.ParseUmask(s)
	if !ok {
		return 0, errors.New("an octal mask such as 022, or what it allows, as in u=rwx,go=rx")
	}
	return mask, nil
}

func address(s string) (string, error) {
	host, port, err := net.SplitHostPort(s)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
		return "", errors.New("host:port, such as 127.0.0.1:9000")
	}
	return s, nil
}

// fileSystem returns the authority of an hdfs:// URI.
func fileSystem(s string) (string, error) {
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "hdfs" || u.Host == "" {
		return "", errors.New("hdfs://host:port or hdfs://nameservice")
	}
	return u.Host, nil
}

// priorities are Hadoop's names for the priorities from 0 up.
var priorities = []string{"DEFAULT", "VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}

func priority(s string) (int, error) {
	if i := slices.Index(priorities, strings.ToUpper(s)); i >= 0 {
		return i, nil
	}
	n, err := integer(0, math.MaxInt32)(s)
	if err != nil {
		err = fmt.Errorf("%w, or one of %s", err, strings.Join(priorities, ", "))
	}
	return n, err
}
