package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// often is how many times the runs it takes to tell close contenders apart on a noisy host.
const often = 3

// row is one piece of work.
type row struct {
	name        string
	setup       string // a script, as are the contenders'
	comparisons []comparison
}

// comparison is a line of the table. A contender that stands in several lines of a row is measured once.
type comparison struct {
	ours, peer contender
	least      float64 // the target for the ratio or, without a peer, for our own figure
	most       float64 // the target for our own figure, without a peer
}

// floor compares ours with the least that the host must do for such work.
func floor(ours, bare contender) comparison {
	bare.name = "Floor: " + bare.name
	return comparison{ours: ours, peer: bare}
}

// contender is one system's way to do the work. Its figure is the time that run takes, unless it has a label.
type contender struct {
	name   string
	before string // not timed
	run    string
	check  string // not timed; it must succeed after each run
	once   bool   // too slow to repeat, and too long for warming up to matter
	often  bool   // close to its peer or its target

	// With a label, run prints figures itself, in a column of the lines that start so. It may print one, or do all $ROUNDS or $ROUNDS_OFTEN.
	// Then other contenders can find theirs in the same output, and it is not run again for them.
	label  string
	column int
	unit   string // unless it is seconds
}

func (b *bench) row(r row) error {
	if _, err := b.script(r.setup); err != nil {
		return err
	}
	// The last peer goes first, since the others' outputs may be checked against its own.
	var contenders []contender
	for _, c := range slices.Backward(r.comparisons) {
		for _, side := range []contender{c.peer, c.ours} {
			if side.run != "" && !slices.Contains(contenders, side) {
				contenders = append(contenders, side)
			}
		}
	}
	figures := map[contender][]float64{}
	for round := range 1 + often*b.runs {
		for _, c := range contenders {
			if len(figures[c]) > round || c.once && round > 0 || !c.often && round > b.runs {
				continue
			}
			more, err := b.measure(c)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			figures[c] = append(figures[c], more...)
		}
	}
	work := r.name
	for _, c := range r.comparisons {
		line, met := c.judge(figures[c.ours], figures[c.peer])
		fmt.Printf("| %s | %s |\n", work, strings.Join(line, " | "))
		if work = ""; !met {
			b.missed = append(b.missed, r.name+", "+c.ours.name)
		}
	}
	return nil
}

// measure runs a contender once.
func (b *bench) measure(c contender) (figures []float64, err error) {
	out, done := b.printed[c.run]
	if !done {
		if _, err := b.script(c.before); err != nil {
			return nil, err
		}
		syscall.Sync() // or this run would wait for the disk to take what the last has left unsynced
		began := time.Now()
		if out, err = b.script(c.run); err != nil {
			return nil, err
		}
		figures = []float64{time.Since(began).Seconds()}
	}
	if _, err := b.script(c.check); err != nil {
		return nil, fmt.Errorf("wrong output: %w", err)
	}
	if c.label == "" {
		return figures, nil
	}
	if strings.Contains(c.run, "$ROUNDS") {
		b.printed[c.run] = out
	}
	return c.figuresIn(out)
}

func (c contender) figuresIn(out string) (figures []float64, err error) {
	for line := range strings.Lines(out) {
		rest, labelled := strings.CutPrefix(line, c.label+" ")
		if columns := strings.Fields(rest); labelled && c.column < len(columns) {
			figure, err := strconv.ParseFloat(columns[c.column], 64)
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure)
		}
	}
	if len(figures) == 0 {
		return nil, fmt.Errorf("it printed no line of %q:\n%s", c.label, out)
	}
	return figures, nil
}
