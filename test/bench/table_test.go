package main

import (
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		comparison
		ours, theirs []float64
		want         string
		met          bool
	}{
		{comparison{least: 2}, []float64{9, 1, 3, 2}, []float64{1, 4, 5, 3}, "2 s||4 s|2|2", true}, // the first runs only warm up
		{comparison{least: 1}, []float64{1.001}, []float64{1}, "1 s||1 s|0.999|1, **missed**", false},
		{comparison{}, []float64{0.5}, []float64{617}, "0.5 s||617 s|1230|", true},
		{comparison{most: 2}, []float64{3, 1, 1, 1}, nil, "3 s||||at most 2 s, **missed**", false},
		{comparison{least: 2}, []float64{1, 3, 3, 3}, nil, "1 s||||at least 2, **missed**", false},
		{comparison{}, []float64{9, 1, 3, 2}, nil, "2 s||||", true},
	} {
		cells, met := c.judge(c.ours, c.theirs)
		if got := strings.Join(cells[1:], "|"); got != c.want || met != c.met {
			t.Errorf("%v against %v gives %q, %v; want %q, %v", c.ours, c.theirs, got, met, c.want, c.met)
		}
	}
}
