package ui

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/filemode"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"text": Text, "lines": Lines, "plain": Plain, "prose": prose,
		"bytes": Bytes, "count": Count[int64], "plural": Plural[int64], "percent": Percent, "int64": func(n int) int64 { return int64(n) },
		"duration": Duration, "when": when, "ago": ago, "ms": time.UnixMilli, "disk": diskMeter, "mode": filemode.Format,
	}
}

// Bytes gives 1536 as "1.5 KiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprint(n, " B")
	}
	value, unit := float64(n)/1024, 0
	for ; value >= 1023.5; value /= 1024 {
		unit++
	}
	digits := 1
	if value >= 99.95 {
		digits = 0
	}
	return fmt.Sprintf("%.*f %ciB", digits, value, "KMGTPE"[unit])
}

// Count gives 1234567 as "1,234,567".
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural gives "1 block" and "2 blocks", and "2 directories".
func Plural[N int | int64](n N, noun string) string {
	if stem, endsInY := strings.CutSuffix(noun, "y"); n != 1 && endsInY {
		noun = stem + "ies"
	} else if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent says 0% only of nothing, and 100% only of all.
func Percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(max(1, whole)); {
	case part > 0 && share < 1:
		return "<1%"
	case part < whole && share > 99:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", share)
	}
}

// Duration gives its two largest units, as in "3 min 20 s".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName), " 0 "+smallName)
	}
	switch {
	case d < time.Second:
		return fmt.Sprint(max(0, d.Milliseconds()), " ms")
	case d < time.Minute:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Truncate(100*time.Millisecond).Seconds()), ".0") + " s"
	case d < time.Hour:
		return pair(time.Minute, "min", time.Second, "s")
	case d < day:
		return pair(time.Hour, "h", time.Minute, "min")
	}
	return pair(day, "d", time.Hour, "h")
}

func timeElement(t time.Time, shown string) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2006-01-02 15:04:05 -07:00"), shown))
}

func when(t time.Time) template.HTML { return timeElement(t, t.Format("2006-01-02 15:04")) }

func ago(t time.Time) template.HTML {
	if age := time.Since(t).Truncate(time.Second); age > 0 {
		return timeElement(t, Duration(age)+" ago")
	}
	return timeElement(t, "just now")
}
