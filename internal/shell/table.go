package shell

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// table prints rows with two spaces between their columns. With numbersRight, all but the first are flush right.
func (s *shell) table(rows [][]string, numbersRight bool) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			if numbersRight && i > 0 {
				row[i] = fmt.Sprintf("%*s", widths[i], cell)
			} else if i < len(row)-1 {
				row[i] = fmt.Sprintf("%-*s", widths[i], cell)
			}
		}
		s.printf("%s\n", strings.Join(row, "  "))
	}
}

// size abbreviates a number if -h was given.
func (s *shell) size(n int64) string {
	if s.has("h") {
		return humanSize(n)
	}
	return strconv.FormatInt(n, 10)
}

// humanSize gives 1023, 1.5 K and 1 M.
func humanSize(size int64) string {
	if size < 0 {
		return "-" + humanSize(-size)
	}
	if size < 1024 {
		return strconv.FormatInt(size, 10)
	}
	unit, prefix := int64(1024), 0
	for ; float64(size)/float64(unit) >= 1023.95; prefix++ { // or else it would round to 1024.0
		unit *= 1024
	}
	if size%unit == 0 {
		return fmt.Sprintf("%d %c", size/unit, "KMGTPE"[prefix])
	}
	return fmt.Sprintf("%.1f %c", math.Round(10*float64(size)/float64(unit))/10, "KMGTPE"[prefix])
}
