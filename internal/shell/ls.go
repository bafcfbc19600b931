package shell

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// listing is one run of -ls. As in Hadoop, its columns widen as it goes and never narrow.
type listing struct {
	*shell
	ownerWidth, groupWidth, sizeWidth int
}

func ls(s *shell) {
	l := &listing{shell: s, sizeWidth: 10}
	for _, it := range s.expand(orElse(s.args, ".")) {
		if it.isDir() && !s.has("d") {
			l.directory(it)
		} else {
			l.print([]item{it}, false)
		}
	}
}

func (l *listing) directory(dir item) {
	items := l.entries(dir)
	slices.SortStableFunc(items, l.compare)
	if len(items) > 0 && !l.has("R") && !l.has("C") {
		l.printf("Found %d items\n", len(items))
	}
	l.print(items, l.has("R"))
}

func (l *listing) compare(a, b item) int {
	if l.has("r") {
		a, b = b, a
	}
	switch {
	case l.has("t"):
		return l.timeOf(b.info).Compare(l.timeOf(a.info))
	case l.has("S"):
		return cmp.Compare(b.info.Size(), a.info.Size())
	}
	return cmp.Compare(a.info.Name(), b.info.Name())
}

func (l *listing) timeOf(info fileInfo) time.Time {
	if l.has("u") {
		return info.AccessTime()
	}
	return info.ModTime()
}

func (l *listing) print(items []item, descend bool) {
	for _, it := range items {
		l.ownerWidth = max(l.ownerWidth, utf8.RuneCountInString(it.info.Owner()))
		l.groupWidth = max(l.groupWidth, utf8.RuneCountInString(it.info.Group()))
		l.sizeWidth = max(l.sizeWidth, len(strconv.FormatInt(it.info.Size(), 10)))
	}
	for _, it := range items {
		if l.has("C") {
			l.printf("%s\n", l.shown(it))
		} else {
			l.line(it)
		}
		if descend && it.isDir() {
			l.directory(it)
		}
	}
}

func (l *listing) line(it item) {
	info, replication, size := it.info, "-", l.size(it.info.Size())
	if !info.IsDir() {
		replication = strconv.Itoa(info.Replication())
	}
	l.printf("%s %3s %-*s %-*s %*s %s %s\n", modeText(info.Mode()), replication, l.ownerWidth, info.Owner(), l.groupWidth, info.Group(),
		l.sizeWidth, size, l.timeOf(info).Format("2006-01-02 15:04"), l.shown(it))
}

func modeText(mode fs.FileMode) string {
	text := []byte((mode &^ fs.ModeSticky).String())
	if mode&fs.ModeSticky != 0 {
		text[9] = "Tt"[mode&1]
	}
	return string(text)
}

func (l *listing) shown(it item) string {
	if !l.has("q") {
		return it.String()
	}
	return strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return '?'
		}
		return r
	}, it.String())
}
