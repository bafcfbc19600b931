package main

import (
	"errors"
	"os"
	"testing"
)

func TestChartIsOfTheFiguresInTheManual(t *testing.T) {
	page, pageErr := os.ReadFile("../../../docs/benchmarks.md")
	chart, err := os.ReadFile("../../../docs/benchmarks.svg")
	if err := errors.Join(pageErr, err); err != nil {
		t.Fatal(err)
	}
	if bars := barsIn(string(page)); len(bars) == 0 || draw(bars) != string(chart) {
		t.Error("run `go run ./test/bench/chart <docs/benchmarks.md >docs/benchmarks.svg`")
	}
}
