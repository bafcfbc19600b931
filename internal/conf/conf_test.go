package conf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEveryKeyIsDeclaredOnceWithAValidDefault(t *testing.T) {
	seen := map[string]bool{}
	for _, d := range Declarations() {
		if err := check(d.Name, d.Default); d.Default != "" && err != nil || seen[d.Name] || d.Help == "" {
			t.Errorf("%s: default: %v; declared twice: %v; help: %q", d.Name, err, seen[d.Name], d.Help)
		}
		seen[d.Name] = true
	}
}

func TestSizes(t *testing.T) {
	const refused = 0
	for text, want := range map[string]int64{
		"512": 512, " 128m\n": 128 << 20, "1G": 1 << 30, "": refused, "k": refused, "513": refused, "-1k": refused, "8e": refused, "1.5g": refused,
	} {
		s := Settings{BlockSize.Name: text}
		if err := s.Check(); BlockSize.Get(s) != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %d and %v, want %d", text, BlockSize.Get(s), err, want)
		}
	}
}

func TestCutOverrides(t *testing.T) {
	for line, want := range map[string]string{
		"-ls -D a=b=c -Dd= /x -- -De=f": "map[a:b=c d:] [-ls /x -- -De=f] <nil>",
		"-D":                            "-D takes key=value",
		"-D dfs.replication=0":          `dfs.replication cannot be "0": give a whole number from 1`,
	} {
		if got := fmt.Sprintln(CutOverrides(strings.Fields(line))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestOnlyANearMissIsWarnedOf(t *testing.T) {
	warnings := Settings{"dfs.replicaton": "1", "my.job.setting": "1", Replication.Name: "1"}.Warnings()
	if len(warnings) != 1 || !strings.HasSuffix(warnings[0], "did you mean dfs.replication?") {
		t.Errorf("got %q", warnings)
	}
}

func TestDescribedGroupsAreFoundAgain(t *testing.T) {
	group, want := []Endpoints{{"[::1]:1", "[::1]:2"}, {"b:1", "b:2"}, {"c:1", "c:2"}}, []string{"[::1]:1", "b:1", "c:1"}
	for _, size := range []int{1, 3} {
		s := DescribeNamenodes(group[:size]).With(DescribeManagers(group[:size]))
		for _, find := range []func(Settings) ([]string, error){Namenodes, Managers} {
			if got, err := find(s); err != nil || s.Check() != nil || !slices.Equal(got, want[:size]) {
				t.Errorf("got %q, %v and %v, want %q", got, err, s.Check(), want[:size])
			}
		}
	}
}
