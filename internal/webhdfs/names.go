package webhdfs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// escapeName makes a name fit for JSON: each byte that is not part of a UTF-8 character becomes NUL and two hex digits.
// No name holds a NUL, so the result cannot be another file's name, as it could with a replacement character.
func escapeName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var escaped strings.Builder
	for name != "" {
		char, size := utf8.DecodeRuneInString(name)
		if char == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "\x00%02x", name[0])
		} else {
			escaped.WriteString(name[:size])
		}
		name = name[size:]
	}
	return escaped.String()
}

// escapedByte leaves out ASCII, so that no escape can stand for a slash or a dot.
var escapedByte = regexp.MustCompile(`\x00[89a-f][0-9a-f]`)

// unescapeName undoes escapeName. Any other NUL stays, for the namenode to refuse.
func unescapeName(name string) string {
	return escapedByte.ReplaceAllStringFunc(name, func(escape string) string {
		value, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string([]byte{byte(value)})
	})
}
