package counter

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestCountersPrintInHadoopsOrder(t *testing.T) {
	set := Set{BytesRead: 1, {"Own", "b"}: 2, {"Own", "a"}: 3, MapOutputRecords: 4, SplitBytes: 5, LaunchedMaps: 6}
	want := "Counters: 6\n\tJob Counters \n\t\tLaunched map tasks=6\n\tMap-Reduce Framework\n\t\tMap output records=4\n\t\tInput split bytes=5" +
		"\n\tOwn\n\t\ta=3\n\t\tb=2\n\tFile Input Format Counters \n\t\tBytes Read=1"
	if got := Format(set.List()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMergeAddsCountsAndKeepsPeaks(t *testing.T) {
	set := Set{MapInputRecords: 1 << 32, PeakMapMemory: 7, PeakReduceMemory: 1}
	set.Merge(Set{MapInputRecords: 1 << 32, PeakMapMemory: 5, PeakReduceMemory: 2}.List())
	if !maps.Equal(set, Set{MapInputRecords: 1 << 33, PeakMapMemory: 7, PeakReduceMemory: 2}) {
		t.Errorf("got %v", set)
	}
}

func TestOnlyAJobsOwnCountersAreLimited(t *testing.T) {
	set := Set{BytesRead: 0}
	for i := range maxOwn + 1 {
		if set[Name{"Own", fmt.Sprint(i)}] = 0; (set.Check() == nil) != (i < maxOwn) {
			t.Fatalf("with %d counters: got %v", i+1, set.Check())
		}
	}
	if (Set{{"Own", strings.Repeat("x", maxNameLength+1)}: 0}).Check() == nil {
		t.Error("an over-long name is accepted")
	}
}
