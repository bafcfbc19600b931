package realcluster

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gdfs/gdfs/internal/conf"
)

// Replay has bash run each "$ command" of a transcript, with dfs for the given shell, $D an empty remote directory and $U a
// new user, both named by number. Output ("> ") and exit status ("[N]", or else 0) must match, and each "! " line must start
// a line of the errors.
func (c *Cluster) Replay(file, shell string, number int) {
	names := map[string]string{"D": fmt.Sprintf("/cases/c%03d", number), "U": fmt.Sprintf("user%03d", number), "PWD": c.Dir}
	c.Env = append(c.Env, "D="+names["D"], "U="+names["U"])
	c.Must("gdfs dfs -mkdir -p $D")
	for _, step := range parseTranscript(c.T, file) {
		r := c.Begin(`dfs() { ` + shell + ` "$@"; }; ` + step.command).Wait()
		out, errs := normalize(r.Out, names), normalize(r.Err, names)
		complete := !slices.ContainsFunc(step.errs, func(want string) bool {
			return !slices.ContainsFunc(errs, func(got string) bool { return strings.HasPrefix(got, want) })
		})
		if !slices.Equal(out, step.out) || r.Status != step.status || !complete {
			c.Errorf("got:\n%v\nwant:\n%v", transcriptStep{step.command, out, errs, r.Status}, step)
		}
	}
}

type transcriptStep struct {
	command   string
	out, errs []string
	status    int
}

func (s transcriptStep) String() string {
	lines := []string{"$ " + s.command}
	for _, line := range s.out {
		lines = append(lines, "> "+line)
	}
	for _, line := range s.errs {
		lines = append(lines, "! "+line)
	}
	return fmt.Sprintf("%s\n[%d]", strings.Join(lines, "\n"), s.status)
}

func parseTranscript(t *testing.T, file string) (steps []*transcriptStep) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var step *transcriptStep
	for line := range strings.SplitSeq(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		switch rest := line[min(2, len(line)):]; line[0] {
		case '$':
			step = &transcriptStep{command: rest}
			steps = append(steps, step)
		case '>':
			step.out = append(step.out, rest)
		case '!':
			step.errs = append(step.errs, rest)
		default:
			if step.status, err = strconv.Atoi(strings.Trim(line, "[]")); err != nil {
				t.Fatalf("cannot read the line %q", line)
			}
		}
	}
	return steps
}

// normalize replaces what differs between runs, and spells out the bytes that a transcript cannot hold.
func normalize(text string, names map[string]string) []string {
	var spelled strings.Builder
	for i, r := range text {
		if r < ' ' && r != '\n' && r != '\t' || r == 0x7f || r == utf8.RuneError {
			fmt.Fprintf(&spelled, `\x%02x`, text[i])
		} else {
			spelled.WriteRune(r)
		}
	}
	text = spelled.String()
	for name, value := range names {
		text = strings.ReplaceAll(text, value, "$"+name)
	}
	today := fmt.Sprintf("(%s|%s)", time.Now().UTC().Format(time.DateOnly), time.Now().UTC().Add(-time.Hour).Format(time.DateOnly))
	for _, rule := range [][2]string{
		{`\b[a-z]+://[\w.-]+:\d+`, ""},
		{today + ` \d\d:\d\d:\d\d`, "YYYY-MM-DD hh:mm:ss"},
		{today + ` \d\d:\d\d`, "YYYY-MM-DD hh:mm"},
		{`(/\.Trash/\S*?)\d{12,13}\b`, "$1<stamp>"},
		{`([ :=/|])` + regexp.QuoteMeta(conf.Account()) + `\b`, "$1$$USER"},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += " (no-eol)\n"
	}
	lines := strings.Split(text, "\n")
	return lines[:len(lines)-1]
}
