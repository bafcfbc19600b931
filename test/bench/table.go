package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

const tableHead = "| Work | gdfs | Figure | Peer | Figure | Ratio | Target |\n|---|---|--:|---|--:|--:|--:|"

// judge returns the cells of a line after its first, and whether the figures meet the target.
func (c comparison) judge(ours, theirs []float64) (cells []string, met bool) {
	show := func(figure float64) string { return rounded(figure) + " " + cmp.Or(c.ours.unit, "s") }
	figure, met := warmMedian(ours), true
	var peerFigure, ratio, target string
	switch {
	case len(theirs) > 0:
		times := warmMedian(theirs) / figure
		peerFigure, ratio, met = show(warmMedian(theirs)), rounded(times), times >= c.least
		if c.least > 0 {
			target = rounded(c.least)
		}
	case c.most > 0:
		figure = slices.Max(ours)
		target, met = "at most "+show(c.most), figure <= c.most
	case c.least > 0:
		figure = slices.Min(ours)
		target, met = "at least "+rounded(c.least), figure >= c.least
	}
	if !met {
		target += ", **missed**"
	}
	return []string{c.ours.name, show(figure), c.peer.name, peerFigure, ratio, target}, met
}

// rounded gives three digits, as 1030 and not 1.03e+03.
func rounded(figure float64) string {
	short, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", figure), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func warmMedian(figures []float64) float64 {
	if len(figures) > 1 {
		figures = figures[1:]
	}
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}
