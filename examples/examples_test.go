package examples

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	mr "github.com/gdfs/gdfs/mapreduce"
)

// desk is a directory in which jobs run locally.
type desk struct{ *testing.T }

func newDesk(t *testing.T, files map[string]string) desk {
	t.Chdir(t.TempDir())
	d := desk{t}
	for name, text := range files {
		d.must(os.MkdirAll(filepath.Dir(name), 0o700))
		d.must(os.WriteFile(name, []byte(text), 0o600))
	}
	return d
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// try returns all that a command has printed.
func (d desk) try(command string) (string, error) {
	printed, err := os.CreateTemp(d.TempDir(), "")
	d.must(err)
	defer printed.Close()
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = printed, printed
	defer func() { os.Stdout, os.Stderr = stdout, stderr }()
	args := strings.Fields(command)
	program := Programs[slices.IndexFunc(Programs, func(p Program) bool { return p.Name == args[0] })]
	err = program.Driver.Run(d.Context(), append(args[1:], "-jt", "local"))
	text, _ := io.ReadAll(io.NewSectionReader(printed, 0, 1<<20))
	return string(text), err
}

func (d desk) run(command string) string {
	d.Helper()
	printed, err := d.try(command)
	d.must(err)
	return printed
}

func (d desk) parts(dir string) (parts []string) {
	names, err := filepath.Glob(dir + "/part-*")
	d.must(err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		d.must(err)
		parts = append(parts, string(text))
	}
	return parts
}

func (d desk) holds(dir, want string) {
	d.Helper()
	if got := strings.Join(d.parts(dir), ""); got != want {
		d.Errorf("%s holds %.300q, want %.300q", dir, got, want)
	}
}

func TestSmallJobs(t *testing.T) {
	files := map[string]string{
		"books/a": "the ferry waits, the ferry\n", "books/b": "a ferry leaves\n",
		"left": "1\tone\n2\ttwo\n2\tdeux\n3\tthree\n", "right": "2\tII\n4\tIV\n3\tIII\n",
	}
	for command, want := range map[string]string{
		"wordcount books/b out":                   "a\t1\nferry\t1\nleaves\t1\n",
		"grep books out [a-z]*e[a-z]*":            "3\tferry\n2\tthe\n1\tleaves\n",
		"grep books out (f)erry|(w)aits 2":        "1\tw\n",
		"grep books out absent":                   "",
		"invertedindex books out":                 "a\tb:1\nferry\ta:2,b:1\nleaves\tb:1\nthe\ta:2\nwaits,\ta:1\n",
		"join left right out":                     "2\ttwo\tII\n2\tdeux\tII\n3\tthree\tIII\n",
		"join -joinOp outer left right out":       "1\tone\t\n2\ttwo\tII\n2\tdeux\tII\n3\tthree\tIII\n4\t\tIV\n",
		"sort -r 3 {right,books/b} out":           "2\tII\n3\tIII\n4\tIV\na ferry leaves\n",
		"sort -D mapred.reduce.tasks=2 right out": "2\tII\n3\tIII\n4\tIV\n",
	} {
		t.Run(command, func(t *testing.T) {
			d := newDesk(t, files)
			d.run(command)
			d.holds("out", want)
			if left, _ := filepath.Glob("*"); len(left) != 4 {
				t.Errorf("the directory holds %q", left)
			}
		})
	}
}

func TestHiddenInputIsReadWhateverItsPathLooksLike(t *testing.T) {
	d := newDesk(t, map[string]string{"in": "ferry\n", "_a,b": "ferry\n"})
	d.run("wordcount _a,b counted")
	d.holds("counted", "ferry\t1\n")
	d.run("grep in a,b/found f.*") // whose second job reads a hidden directory in a,b
	d.holds("a,b/found", "1\tferry\n")
}

func TestDirectoryOfHiddenFilesIsSaidToBeEmpty(t *testing.T) {
	if printed := newDesk(t, map[string]string{"in/.x": "ferry\n"}).run("wordcount in out"); !strings.Contains(printed, "in has no files to read") {
		t.Error(printed)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	d := newDesk(t, map[string]string{"in": "short", "taken/x": "", "hidden/_x": ""})
	for command, want := range map[string]string{
		"grep in out (?=x)": "no look-around", "grep in out x 1": "from 0 to 0", "grep in taken x": "already exists",
		"sort -x in out": "not defined: -x", "sort -r many in out": "a whole number", "join -joinOp left in in out": "inner or outer",
		"sort -r 0 in out": "takes a reducer", "terasort -D mapred.reduce.tasks=0 in out": "takes a reducer",
		"sort -D mapred.input.format.class=SequenceFileInputFormat in out":  "not as SequenceFileInputFormat",
		"join -D mapreduce.job.inputformat.class=TextInputFormat in in out": "not as TextInputFormat",
		"wordcount in,hidden/* out":                                         "hidden/* matches 0 files",
		"pi 0 10":                                                           "from 1 up", "pi 10": "Usage: pi", "teragen 1g out": "not a number of rows", "terasort in out": "part of a record",
	} {
		if _, err := d.try(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
}

// The figures in the next two tests are what Hadoop's own jobs print.

func TestPiAsHadoopEstimatesIt(t *testing.T) {
	if printed := newDesk(t, nil).run("pi 10 100"); !strings.HasSuffix(printed, "Estimated value of Pi is 3.14800000000000000000\n") {
		t.Error(printed)
	}
}

func TestTeraSort(t *testing.T) {
	const checksum = 214574985129000
	d := newDesk(t, nil)
	if printed := d.run("teragen -D mapred.map.tasks=3 100k in"); !strings.Contains(printed, fmt.Sprint("CHECKSUM=", checksum, "\n")) {
		t.Error(printed)
	}
	const unevenSplits = " -D mapreduce.input.fileinputformat.split.maxsize=777777 "
	d.run("terasort -D mapreduce.job.reduces=4" + unevenSplits + "in out")
	for _, part := range d.parts("out") {
		if len(part) < 2_200_000 || len(part) > 2_800_000 {
			t.Errorf("one of four parts has %d of 10,000,000 bytes", len(part))
		}
	}
	d.run("teravalidate" + unevenSplits + "out report")
	d.holds("report", fmt.Sprintf("checksum\t%x\n", checksum))

	d.must(os.Rename("out/part-r-00001", "out/part-r-00009"))
	first := d.parts("out")[0]
	d.must(os.WriteFile("out/part-r-00000", []byte(first[:500]+first[600:700]+first[500:600]+first[700:]), 0o600))
	if _, err := d.try("teravalidate out bad"); err == nil || !strings.Contains(err.Error(), "in 2 places") {
		t.Errorf("with two records swapped and a part misplaced, got %v", err)
	}
}

func TestTeraValidateWithoutItsCountersVouchesForNothing(t *testing.T) {
	if err := verdict(new(mr.Result), "out", "report"); err == nil {
		t.Error("the output has passed")
	}
}

func TestSortGivesOneSortedWholeInEvenParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, key := range map[string]func(i int) string{
		"random":         func(int) string { return fmt.Sprint(random.Uint32()) },
		"sorted already": func(i int) string { return fmt.Sprintf("%06d", i) },
		"half one key":   func(i int) string { return fmt.Sprint(5 + random.IntN(1000)*(i%2)) },
	} {
		t.Run(name, func(t *testing.T) {
			lines := make([]string, 40_000)
			for i := range lines {
				lines[i] = key(i) + "\tvalue\n"
			}
			d := newDesk(t, map[string]string{"in": strings.Join(lines, "")})
			d.run("sort -r 5 -D mapreduce.input.fileinputformat.split.maxsize=100k in out")
			slices.Sort(lines)
			d.holds("out", strings.Join(lines, ""))
			for _, part := range d.parts("out") {
				if n := strings.Count(part, "\n"); n > len(lines)*3/10 {
					t.Errorf("one of five parts has %d of %d lines", n, len(lines))
				}
			}
		})
	}
}
