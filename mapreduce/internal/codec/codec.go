// Package codec turns a job's keys and values into bytes that sort as they do, into text and into Hadoop's writables, and back.
//
//	integer, bool   big-endian, in its own width, with the sign flipped
//	float           its bits with the sign flipped, and of a negative one all the others too
//	text, bytes     as they are. Inside another type each 00 is 00 FF, and 00 01 ends them
//	struct, array   one field after another. A descending field has every bit flipped
//	slice           01 before each element, and 00 at the end
//	a type's own    the bytes of its MarshalBinary, as inside another type
//
// A type is looked at once, by reflection. After that a value is reached through pointers, so that no record allocates.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/word"
)

// Codec is for one goroutine.
type Codec[T any] struct {
	// Flat says that T holds no pointer, and that its encodings are of one size.
	Flat bool
	// Writable is what T is in a SequenceFile.
	Writable format.Writable

	node
	bare    reflect.Kind // String or Slice, if a value's bytes are its encoding
	scratch T            // a value whose address is passed on would otherwise move to the heap
	cursor  cursor
	buf     []byte
	integer [8]byte
}

// New returns an error if T cannot be encoded.
func New[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	n, err := compile(t, nil)
	if err != nil {
		return nil, fmt.Errorf("a key or value cannot be a %v: %w", t, err)
	}
	c := &Codec[T]{Flat: n.flat, Writable: n.writable, node: n}
	if n.isBytes {
		c.bare = t.Kind()
	}
	return c, nil
}

// Fields returns how many T has, if it is a struct that is encoded by them.
func (c *Codec[T]) Fields() int { return len(c.fields) }

// Append appends the encoding of value.
func (c *Codec[T]) Append(dst []byte, value T) []byte {
	if c.bare != reflect.Invalid {
		return append(dst, c.View(value)...)
	}
	c.scratch = value
	return c.encode(dst, unsafe.Pointer(&c.scratch))
}

// View returns the encoding of value, which is valid until the next call and must not be changed.
func (c *Codec[T]) View(value T) []byte {
	if c.bare != reflect.Invalid {
		return bytesAt(unsafe.Pointer(&value))
	}
	if unsafe.Sizeof(value) == 8 && c.isInteger {
		binary.BigEndian.PutUint64(c.integer[:], *(*uint64)(unsafe.Pointer(&value))^c.sign)
		return c.integer[:]
	}
	c.scratch = value
	c.buf = c.encode(c.buf[:0], unsafe.Pointer(&c.scratch))
	return c.buf
}

// Decode undoes Append. Slices of bytes in the value may be parts of encoded.
func (c *Codec[T]) Decode(encoded []byte) (value T) {
	if c.bare != reflect.Invalid {
		setBytes(unsafe.Pointer(&value), c.bare, encoded)
		return value
	}
	if unsafe.Sizeof(value) == 8 && c.isInteger {
		*(*uint64)(unsafe.Pointer(&value)) = binary.BigEndian.Uint64(encoded) ^ c.sign
		return value
	}
	value, err := c.decodeChecked(encoded)
	if err != nil {
		panic(err) // only a type's own UnmarshalBinary can refuse what Append has made
	}
	return value
}

func (c *Codec[T]) decodeChecked(encoded []byte) (zero T, _ error) {
	c.scratch = zero
	c.cursor.begin(encoded, false)
	if c.decode(&c.cursor, unsafe.Pointer(&c.scratch)); c.cursor.err == nil && len(c.cursor.rest) > 0 {
		return zero, errMalformed
	}
	return c.scratch, c.cursor.err
}

// Prefix returns the encoding of the first fields of an encoded struct. No such prefix is the start of another.
func (c *Codec[T]) Prefix(encoded []byte, fields int) []byte {
	c.cursor.begin(encoded, true)
	for i := range fields {
		c.fields[i].decodeIn(&c.cursor, unsafe.Pointer(&c.scratch))
	}
	return encoded[:len(encoded)-len(c.cursor.rest)]
}

// AppendText appends value as people read it, with separator between the fields of a struct.
func (c *Codec[T]) AppendText(dst []byte, value T, separator string) []byte {
	if c.bare != reflect.Invalid && !c.hasOwnText {
		return append(dst, bytesAt(unsafe.Pointer(&value))...)
	}
	c.scratch = value
	return c.print(dst, unsafe.Pointer(&c.scratch), separator)
}

// Payload returns value as a Writable, and is valid as View is.
func (c *Codec[T]) Payload(value T) []byte {
	if c.payload == nil {
		return c.View(value)
	}
	c.scratch = value
	c.buf = c.payload(c.buf[:0], unsafe.Pointer(&c.scratch))
	return c.buf
}

// Read converts a key or value of the input. Text is parsed, and any other type goes by way of its text, unless it is T's own.
func (c *Codec[T]) Read(w format.Writable, payload []byte, separator string) (value T, err error) {
	switch {
	case c.Writable == format.Null:
		return value, nil
	case c.bare != reflect.Invalid && w == c.Writable:
		return c.Decode(payload), nil
	case c.load != nil && w == c.Writable:
		c.load(payload, unsafe.Pointer(&c.scratch))
		return c.scratch, nil
	case (w == format.Bytes || w == format.Opaque) && c.bare != reflect.Invalid:
		return c.Decode(payload), nil
	case w == format.Bytes && c.Writable == format.Bytes:
		value, err = c.decodeChecked(payload)
	default:
		if w == format.Null {
			payload = nil
		} else if w != format.Text {
			c.buf = w.AppendText(c.buf[:0], payload)
			payload = c.buf
		}
		c.scratch = value
		err = c.parse(payload, unsafe.Pointer(&c.scratch), separator)
		value = c.scratch
	}
	if err != nil {
		return value, fmt.Errorf("the %v %.60q is not a %T: %w", w, payload, value, err)
	}
	return value, nil
}

var errMalformed = errors.New("it was written as another type")

// cursor is what is left of an encoding. After a failure it gives zeros.
type cursor struct {
	rest     []byte
	mask     byte // all ones inside a descending field
	skipping bool // the value is not wanted
	err      error
}

func (c *cursor) begin(encoded []byte, skipping bool) {
	c.rest, c.mask, c.skipping, c.err = encoded, 0, skipping, nil
}

func (c *cursor) number(size int) uint64 {
	if len(c.rest) < size {
		c.err = errMalformed
		return 0
	}
	n := (word.Head(c.rest) ^ uint64(int8(c.mask))) >> ((64 - 8*size) & 63)
	c.rest = c.rest[size:]
	return n
}

const (
	escaped    = 0xff
	terminator = 0x01
)

func appendEscaped(dst, b []byte) []byte {
	for i := bytes.IndexByte(b, 0); i >= 0; i = bytes.IndexByte(b, 0) {
		dst, b = append(append(dst, b[:i+1]...), escaped), b[i+1:]
	}
	return append(append(dst, b...), 0, terminator)
}

// bytes undoes appendEscaped. It copies only what it has to change.
func (c *cursor) bytes() (b []byte) {
	for {
		i := bytes.IndexByte(c.rest, c.mask)
		if i < 0 || i+1 == len(c.rest) || c.rest[i+1]^c.mask != terminator && c.rest[i+1]^c.mask != escaped {
			c.err = errMalformed
			return nil
		}
		piece, ends := c.rest[:i:i], c.rest[i+1]^c.mask == terminator
		if c.rest = c.rest[i+2:]; ends && (c.skipping || b == nil && c.mask == 0) {
			return piece
		}
		if b = append(b, piece...); ends {
			break
		}
		b = append(b, c.mask)
	}
	if c.mask != 0 {
		flip(b)
	}
	return b
}

func flip(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
