package codec

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gdfs/gdfs/internal/mr/format"
)

type (
	ownBinary interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	ownText = encoding.TextMarshaler
)

// compile is given the types that t lies inside.
func compile(t reflect.Type, outer []reflect.Type) (n node, err error) {
	n, isScalar := scalars[t.Kind()]
	switch kind := t.Kind(); {
	case slices.Contains(outer, t):
		return n, fmt.Errorf("%v contains itself; give it MarshalBinary and UnmarshalBinary", t)
	case has[ownBinary](t):
		n = marshaled(t, n, isScalar)
	case isScalar:
	case t == reflect.TypeFor[[]byte]():
		n = text(kind, format.Bytes)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		n = text(kind, format.Text)
	case kind == reflect.Slice || kind == reflect.Array:
		n, err = list(t, append(outer, t))
	case kind == reflect.Struct:
		n, err = record(t, append(outer, t))
	default:
		err = fmt.Errorf("%v has no encoding; use text, numbers, and structs and slices of those, or a type with MarshalBinary and UnmarshalBinary", t)
	}
	if err == nil && has[ownText](t) {
		n.useOwnText(t)
	}
	return n, err
}

// has reports whether t has the methods of I. It does not count those that a struct may have from one embedded field
// among others, such as a time.Time, since they would drop the rest.
func has[I any](t reflect.Type) bool {
	methods := reflect.TypeFor[I]()
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			if f.Anonymous && (f.Type.Implements(methods) || reflect.PointerTo(f.Type).Implements(methods)) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(methods)
}

// marshaled is for a type with an encoding of its own. A scalar keeps its text.
func marshaled(t reflect.Type, scalar node, isScalar bool) node {
	n := node{
		encode: func(dst []byte, p unsafe.Pointer) []byte {
			b, err := reflect.NewAt(t, p).Interface().(ownBinary).MarshalBinary()
			if err != nil {
				panic(err)
			}
			return appendEscaped(dst, b)
		},
		decode: func(c *cursor, p unsafe.Pointer) {
			if b := c.bytes(); c.err == nil && !c.skipping {
				c.err = reflect.NewAt(t, p).Interface().(ownBinary).UnmarshalBinary(b)
			}
		},
		print: func(dst []byte, p unsafe.Pointer, _ string) []byte {
			if stringer, ok := reflect.TypeAssert[fmt.Stringer](reflect.NewAt(t, p)); ok {
				return append(dst, stringer.String()...)
			}
			return fmt.Append(dst, reflect.NewAt(t, p).Elem())
		},
		parse: unparsable, writable: format.Bytes, columns: 1,
	}
	if isScalar {
		n.print, n.parse = scalar.print, scalar.parse
	}
	return n
}

func unparsable([]byte, unsafe.Pointer, string) error {
	return errors.New("the type has no UnmarshalText; chain the jobs through SequenceFiles")
}

func (n *node) useOwnText(t reflect.Type) {
	n.columns, n.parse, n.hasOwnText = 1, unparsable, true
	n.print = func(dst []byte, p unsafe.Pointer, _ string) []byte {
		b, err := reflect.NewAt(t, p).Interface().(ownText).MarshalText()
		if err != nil {
			panic(err)
		}
		return append(dst, b...)
	}
	if has[encoding.TextUnmarshaler](t) {
		n.parse = func(text []byte, p unsafe.Pointer, _ string) error {
			return reflect.NewAt(t, p).Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
		}
	}
}

type field struct {
	node
	offset uintptr
	mask   byte
}

func (f *field) decodeIn(c *cursor, record unsafe.Pointer) {
	c.mask ^= f.mask
	f.decode(c, unsafe.Add(record, f.offset))
	c.mask ^= f.mask
}

func record(t reflect.Type, outer []reflect.Type) (node, error) {
	n := node{writable: format.Null, flat: true}
	var shown []field // those that have any text
	for f := range t.Fields() {
		inner, err := compile(f.Type, outer)
		if err != nil {
			return n, err
		}
		next := field{node: inner, offset: f.Offset}
		switch tag := f.Tag.Get("mapreduce"); tag {
		case "":
		case "desc":
			next.mask = 0xff
		default:
			return n, fmt.Errorf(`the field %s has the tag mapreduce:%q, and the only one is mapreduce:"desc"`, f.Name, tag)
		}
		if n.fields, n.flat = append(n.fields, next), n.flat && inner.flat; inner.columns > 0 {
			shown, n.columns, n.writable = append(shown, next), n.columns+inner.columns, format.Bytes
		}
	}
	fields, columns := n.fields, n.columns
	n.encode = func(dst []byte, p unsafe.Pointer) []byte {
		for i := range fields {
			f, start := &fields[i], len(dst)
			if dst = f.encode(dst, unsafe.Add(p, f.offset)); f.mask != 0 {
				flip(dst[start:])
			}
		}
		return dst
	}
	n.decode = func(c *cursor, p unsafe.Pointer) {
		for i := range fields {
			fields[i].decodeIn(c, p)
		}
	}
	n.print = func(dst []byte, p unsafe.Pointer, separator string) []byte {
		for i := range shown {
			if i > 0 {
				dst = append(dst, separator...)
			}
			dst = shown[i].print(dst, unsafe.Add(p, shown[i].offset), separator)
		}
		return dst
	}
	n.parse = func(text []byte, p unsafe.Pointer, separator string) error {
		for i := range shown {
			own, found := text, true
			if i < len(shown)-1 { // the last takes all that is left
				own, text, found = cutColumns(text, separator, shown[i].columns)
			}
			if !found {
				return fmt.Errorf("it has fewer than %d fields", columns)
			}
			if err := shown[i].parse(own, unsafe.Add(p, shown[i].offset), separator); err != nil {
				return err
			}
		}
		return nil
	}
	return n, nil
}

func cutColumns(text []byte, separator string, columns int) (before, after []byte, found bool) {
	after = text
	for range columns {
		if _, after, found = bytes.Cut(after, []byte(separator)); !found {
			return nil, nil, false
		}
	}
	return text[:len(text)-len(after)-len(separator)], after, true
}

// The text of a list is one column: a,b,c or, of structs, a:1,b:2.
const listSeparator, elementSeparator = ",", ":"

func list(t reflect.Type, outer []reflect.Type) (node, error) {
	element, err := compile(t.Elem(), outer)
	isArray, size := t.Kind() == reflect.Array, int(t.Elem().Size())
	elements := func(p unsafe.Pointer) (first unsafe.Pointer, count int) {
		if isArray {
			return p, t.Len()
		}
		header := *(*[]struct{})(p)
		return unsafe.Pointer(unsafe.SliceData(header)), len(header)
	}
	// at returns element i, which in a slice is a new last one.
	at := func(p unsafe.Pointer, i int) unsafe.Pointer {
		if !isArray {
			slice := reflect.NewAt(t, p).Elem()
			if i == 0 {
				slice.SetZero()
			}
			slice.Grow(1)
			slice.SetLen(i + 1)
		}
		first, _ := elements(p)
		return unsafe.Add(first, i*size)
	}
	return node{
		encode: func(dst []byte, p unsafe.Pointer) []byte {
			first, count := elements(p)
			for i := range count {
				if !isArray {
					dst = append(dst, 1)
				}
				dst = element.encode(dst, unsafe.Add(first, i*size))
			}
			if !isArray {
				dst = append(dst, 0)
			}
			return dst
		},
		decode: func(c *cursor, p unsafe.Pointer) {
			for i := 0; c.err == nil && (isArray && i < t.Len() || !isArray && c.number(1) != 0); i++ {
				element.decode(c, at(p, i))
			}
		},
		print: func(dst []byte, p unsafe.Pointer, _ string) []byte {
			first, count := elements(p)
			for i := range count {
				if i > 0 {
					dst = append(dst, listSeparator...)
				}
				dst = element.print(dst, unsafe.Add(first, i*size), elementSeparator)
			}
			return dst
		},
		parse: func(text []byte, p unsafe.Pointer, _ string) (err error) {
			var items [][]byte
			if len(text) > 0 {
				items = bytes.Split(text, []byte(listSeparator))
			}
			if isArray && len(items) != t.Len() {
				return fmt.Errorf("it has %d elements", len(items))
			}
			for i, item := range items {
				err = cmp.Or(err, element.parse(item, at(p, i), elementSeparator))
			}
			return err
		},
		writable: format.Bytes, columns: 1, flat: isArray && element.flat,
	}, err
}
