package shell

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/gdfs/gdfs/client"
)

// listing is one run of -ls. As in Hadoop, its columns widen as it goes and never narrow.
type listing struct {
	*shell
	ownerWidth, groupWidth, sizeWidth int
}

func ls(s *shell) {
	l := &listing{shell: s, sizeWidth: 10}
	if len(s.args) == 0 {
		s.args = []string{"."}
	}
	for _, it := range s.expand(s.args, false) {
		if it.isDir() && !s.has("d") {
			l.directory(it)
		} else {
			l.print([]item{it}, false)
		}
	}
}

func (l *listing) directory(dir item) {
	var items []item
	for info, err := range l.fsys.List(dir.Absolute) {
		if !l.check(dir, err) {
			return
		}
		items = append(items, item{dir.Join(info.Name()), info})
	}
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

func (l *listing) timeOf(info *client.FileInfo) time.Time {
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
			l.printf("%s\n", it)
		} else {
			l.line(it)
		}
		if descend && it.isDir() {
			l.directory(it)
		}
	}
}

func (l *listing) line(it item) {
	info, replication, size := it.info, "-", strconv.FormatInt(it.info.Size(), 10)
	if !info.IsDir() {
		replication = strconv.Itoa(info.Replication())
	}
	if l.has("h") {
		size = humanSize(info.Size())
	}
	l.printf("%s %3s %-*s %-*s %*s %s %s\n", modeText(info.Mode()), replication, l.ownerWidth, info.Owner(), l.groupWidth, info.Group(),
		l.sizeWidth, size, l.timeOf(info).Format("2006-01-02 15:04"), it)
}

func modeText(mode fs.FileMode) string {
	text := []byte((mode &^ fs.ModeSticky).String())
	if mode&fs.ModeSticky != 0 {
		text[9] = "Tt"[mode&1]
	}
	return string(text)
}

// humanSize gives 1023, 1.5 K and 1 M.
func humanSize(size int64) string {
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
