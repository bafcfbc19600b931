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

const megabytes = 1 << 30 // the most that a setting in MiB may give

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

func number(most float64) parser[float64] {
	return func(s string) (float64, error) {
		if n, err := strconv.ParseFloat(s, 64); err == nil && n >= 0 && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("a number from 0 to %v", most)
	}
}
