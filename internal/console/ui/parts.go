package ui

import "fmt"

// Tone is the colour of a state, as a class of the stylesheet. Words always say the same.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
	Accent  Tone = "accent"
	Neutral Tone = "neutral"
)

// Badge is the data of the part "badge": a state in a word or two.
type Badge struct {
	Tone Tone
	Text string
}

// Notice is the data of the parts "notice", a strip above a page's content, and "empty", which stands in place of it.
type Notice struct {
	Tone   Tone
	Title  string
	Detail string // shown as it is, so it may hold names
	Remedy string // in our own words, with `commands` in backquotes
	Link   Link
}

// Link leads somewhere, unless it is zero.
type Link struct{ Text, URL string }

// Meter is the data of the part "meter": a bar of shares, side by side.
type Meter struct {
	Label  string // for those who cannot see it
	Whole  int64
	Shares []Share
}

// Share is one stretch of a Meter.
type Share struct {
	Tone  Tone
	Value int64
}

// Stretch is where a Share is drawn.
type Stretch struct {
	Tone     Tone
	X, Width string
}

// Stretches lays the shares out. One that is not zero is always wide enough to be seen.
func (m Meter) Stretches() (stretches []Stretch) {
	const least = 0.8
	widths, total := make([]float64, len(m.Shares)), 0.0
	for i, share := range m.Shares {
		if share.Value > 0 {
			widths[i] = max(least, 100*float64(share.Value)/float64(max(1, m.Whole)))
			total += widths[i]
		}
	}
	x := 0.0
	for i, width := range widths {
		if width *= 100 / max(100, total); width > 0 {
			stretches = append(stretches, Stretch{m.Shares[i].Tone, fmt.Sprintf("%.2f%%", x), fmt.Sprintf("%.2f%%", width)})
			x += width
		}
	}
	return stretches
}

// diskMeter shows what replicas take of some disks, and what else does.
func diskMeter(capacity, used, free int64) Meter {
	tone := Accent
	if free < capacity/20 {
		tone = Bad
	} else if free < capacity/10 {
		tone = Warning
	}
	return Meter{
		Label: fmt.Sprintf("%s stored, %s free of %s", Bytes(used), Bytes(free), Bytes(capacity)),
		Whole: capacity, Shares: []Share{{tone, used}, {Neutral, capacity - used - free}},
	}
}
