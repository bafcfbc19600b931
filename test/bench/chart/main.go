// Chart draws the benchmark's ratios that have a target above 1, as SVG.
//
//	go run ./test/bench/chart <docs/benchmarks.md >docs/benchmarks.svg
package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
)

type bar struct {
	work, peer    string
	ratio, target float64
}

const (
	left, decade, right = 470, 130, 230 // the labels, a factor of ten, and the peers' names
	top, pitch          = 50, 19
	decades             = 2.5
)

func main() {
	cli.Main("chart", func(context.Context, []string) error {
		page, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		bars := barsIn(string(page))
		if len(bars) == 0 {
			return errors.New("the input has no table of `go run ./test/bench`")
		}
		_, err = fmt.Print(draw(bars))
		return err
	})
}

func barsIn(page string) (bars []bar) {
	var work string
	for line := range strings.Lines(page) {
		cells := strings.Split(strings.TrimPrefix(line, "|"), "|")
		if len(cells) != 8 {
			continue
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if cells[0] != "" { // a row names its work on its first line
			work = cells[0]
		}
		ratio, ratioErr := strconv.ParseFloat(cells[5], 64)
		wanted, _, _ := strings.Cut(cells[6], ",")
		if target, err := strconv.ParseFloat(wanted, 64); err == nil && ratioErr == nil && target > 1 {
			bars = append(bars, bar{work + ": " + cells[1], cells[3], ratio, target})
		}
	}
	return bars
}

func draw(bars []bar) string {
	x := func(ratio float64) float64 { return left + decade*min(max(math.Log10(ratio), 0), decades) }
	bottom := top + pitch*len(bars)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="18" font-weight="bold">Times better than the peer. The black mark is the target.</text>
`, left+decade*decades+right, bottom+10, left)
	for _, ratio := range []float64{1, 2, 5, 10, 20, 50, 100} {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%g</text>`+"\n", x(ratio), top-4, bottom, top-9, ratio)
	}
	for i, b := range bars {
		y, colour := top+pitch*i, "#3572b0"
		if b.ratio < b.target {
			colour = "#c8503c"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+11, html.EscapeString(b.work))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="14" fill="%s"/>`, left, y, x(b.ratio)-left, colour)
		fmt.Fprintf(&svg, `<path d="M%.0f %dv16" stroke="#000" stroke-width="2"/>`, x(b.target), y-1)
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d">%g× <tspan fill="#666">%s</tspan></text>`+"\n", x(max(b.ratio, b.target))+6, y+11, b.ratio, html.EscapeString(b.peer))
	}
	return svg.String() + "</svg>\n"
}
