package streaming

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr/sorter"
)

// span is a part of a key, as sort's -k names it. Fields and bytes count from 1; a last one of 0 is the very last.
type span struct {
	firstField, firstByte, lastField, lastByte int
	numeric, reverse                           bool
}

var spanSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-k([1-9]\d{0,8})(?:\.([1-9]\d{0,8}))?[nr]*(?:,(\d{1,9})(?:\.(\d{1,9}))?[nr]*)?$`)
})

func parseSpans(key conf.Key[string], s conf.Settings) (spans []span, err error) {
	options := strings.Fields(strings.ReplaceAll(strings.Trim(key.Get(s), `"'`), "-k ", "-k"))
	all := span{firstField: 1, firstByte: 1}
	for _, option := range options {
		numeric, reverse := strings.Contains(option, "n"), strings.Contains(option, "r")
		if strings.TrimRight(option, "nr") == "-" && option != "-" {
			all.numeric, all.reverse = all.numeric || numeric, all.reverse || reverse
			continue
		}
		match := spanSyntax().FindStringSubmatch(option)
		if match == nil {
			return nil, fault.Invalid.Errorf("%s cannot have %q: give -n, -r, or -kFIELD[.BYTE][,FIELD[.BYTE]][n][r], such as -k2,2nr", key.Name, option)
		}
		var n [4]int
		for i := range n {
			n[i], _ = strconv.Atoi(match[1+i]) // 0 if it is left out
		}
		spans = append(spans, span{n[0], max(1, n[1]), n[2], n[3], numeric, reverse})
	}
	for i, s := range spans {
		if !s.numeric && !s.reverse {
			spans[i].numeric, spans[i].reverse = all.numeric, all.reverse
		}
	}
	if len(spans) == 0 && len(options) > 0 {
		spans = append(spans, all)
	}
	return spans, nil
}

// keys partitions and orders keys as Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator do, if the job asks for those.
type keys struct {
	separator       []byte
	byFields        bool
	parting, sorted []span
	encoded         []byte
}

func keysOf(s conf.Settings) (*keys, error) {
	k := &keys{separator: []byte(conf.KeyFieldSeparator.Get(s)), byFields: conf.PartitionsByFields.Get(s)}
	var partingErr, sortedErr error
	if count, set := conf.PartitionFieldCount.Lookup(s); !set {
		k.parting, partingErr = parseSpans(conf.PartitionFields, s)
	} else if count > 0 {
		k.parting = []span{{firstField: 1, firstByte: 1, lastField: count}}
	}
	if conf.SortsByFields.Get(s) {
		k.sorted, sortedErr = parseSpans(conf.SortFields, s)
	}
	return k, cmp.Or(partingErr, sortedErr)
}

// field returns where the nth begins and ends. If there are fewer, both are the end of the key.
func (k *keys) field(key []byte, n int) (start, end int) {
	for ; ; n-- {
		i := bytes.Index(key[start:], k.separator)
		switch {
		case i < 0 && n == 1:
			return start, len(key)
		case i < 0:
			return len(key), len(key)
		case n == 1:
			return start, start + i
		}
		start += i + len(k.separator)
	}
}

func (k *keys) part(key []byte, s span) (part []byte, found bool) {
	start, _ := k.field(key, s.firstField)
	if start += s.firstByte - 1; start >= len(key) {
		return nil, false
	}
	end := len(key)
	if s.lastField > 0 {
		var lastStart int
		if lastStart, end = k.field(key, s.lastField); s.lastByte > 0 {
			end = min(len(key), lastStart+s.lastByte)
		}
	}
	return key[start:max(start, end)], true
}

func (k *keys) partition(key []byte, partitions int) int {
	if !k.byFields || partitions == 1 {
		return sorter.Partition(key, partitions)
	}
	var hash int32
	if len(k.parting) == 0 { // as Java hashes a string
		for _, unit := range utf16.Encode(bytes.Runes(key)) {
			hash = 31*hash + int32(unit)
		}
	}
	for _, s := range k.parting {
		part, _ := k.part(key, s)
		for _, b := range part {
			hash = 31*hash + int32(int8(b))
		}
	}
	return int(hash&math.MaxInt32) % partitions
}

// encode returns bytes that sort as the key should, which are valid until the next call:
// a form of each span that is no prefix of another's, then the key, which settles ties, and its length.
func (k *keys) encode(key []byte) []byte {
	if len(k.sorted) == 0 {
		return key
	}
	b := k.encoded[:0]
	for _, s := range k.sorted {
		start := len(b)
		switch part, found := k.part(key, s); {
		case !found:
			b = append(b, missing)
		case s.numeric:
			b = appendNumber(b, part)
		default:
			b = append(b, present)
			for _, c := range part {
				if b = append(b, c); c == 0 {
					b = append(b, 1)
				}
			}
			b = append(b, 0, 0)
		}
		if s.reverse {
			invert(b[start:])
		}
	}
	k.encoded = binary.BigEndian.AppendUint32(append(b, key...), uint32(len(key)))
	return k.encoded
}

func (k *keys) decode(encoded []byte) []byte {
	if len(k.sorted) == 0 {
		return encoded
	}
	end := len(encoded) - 4
	return encoded[end-int(binary.BigEndian.Uint32(encoded[end:])) : end]
}

// What the form of a span begins with.
const (
	missing = iota
	negative
	zero
	present
)

// appendNumber takes the decimal number that text begins with, of any length, or 0.
func appendNumber(b, text []byte) []byte {
	text, minus := bytes.CutPrefix(bytes.TrimLeft(text, " "), []byte("-"))
	whole, rest := cutDigits(bytes.TrimLeft(text, "0"))
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, _ = cutDigits(rest[1:])
		fraction = bytes.TrimRight(fraction, "0")
	}
	if len(whole)+len(fraction) == 0 {
		return append(b, zero)
	}
	start := len(b)
	b = binary.BigEndian.AppendUint32(append(b, present), uint32(len(whole)))
	if b = append(append(append(b, whole...), fraction...), 0); minus {
		invert(b[start:])
		b[start] = negative
	}
	return b
}

func cutDigits(text []byte) (digits, rest []byte) {
	rest = bytes.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)], rest
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// records gives each value of each group, with its key.
func (k *keys) records(groups *sorter.Groups) source {
	return func() (key, value []byte, ok bool) {
		if value, ok = groups.Value(); !ok && groups.Next() {
			value, ok = groups.Value()
		}
		if !ok {
			return nil, nil, false
		}
		return k.decode(groups.Key), value, true
	}
}

// warnings names the settings that do nothing without a class.
func (k *keys) warnings(s conf.Settings) (warnings []string) {
	if len(k.parting) > 0 && !k.byFields {
		warnings = append(warnings, "the partitioner's fields have no effect without -partitioner KeyFieldBasedPartitioner")
	}
	if conf.SortFields.Get(s) != "" && !conf.SortsByFields.Get(s) {
		warnings = append(warnings, fmt.Sprintf("%s has no effect without -D %s=KeyFieldBasedComparator", conf.SortFields.Name, conf.SortsByFields.Name))
	}
	return warnings
}
