package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

// TestShellTranscripts replays testdata/dfs, recorded from Hadoop 3.4.2's shell, and testdata/own, which is where this
// shell does more.
func TestShellTranscripts(t *testing.T) {
	shared := realcluster.NewHome(t)
	shared.Must("gdfs start --datanodes 3")
	files, err := filepath.Glob("testdata/*/*.t")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for i, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/"), func(t *testing.T) { shared.In(t).Replay(file, "gdfs dfs", i) })
	}
}
