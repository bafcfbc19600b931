package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"github.com/gdfs/gdfs/internal/mr/format"
)

// node handles one type. Each pointer is to a value of it.
type node struct {
	encode func(dst []byte, p unsafe.Pointer) []byte
	decode func(c *cursor, p unsafe.Pointer)
	print  func(dst []byte, p unsafe.Pointer, separator string) []byte
	parse  func(text []byte, p unsafe.Pointer, separator string) error

	// Without the first, the payload of the writable is the encoding. Without the second, a number is read by way of its text.
	payload  func(dst []byte, p unsafe.Pointer) []byte
	load     func(payload []byte, p unsafe.Pointer)
	writable format.Writable

	columns    int // of its text
	flat       bool
	isBytes    bool
	hasOwnText bool
	isInteger  bool
	sign       uint64 // the bit that the encoding of an integer flips
	fields     []field
}

var scalars = map[reflect.Kind]node{
	reflect.Int: integer[int](format.Long), reflect.Int64: integer[int64](format.Long), reflect.Int32: integer[int32](format.Int),
	reflect.Int16: integer[int16](format.Short), reflect.Int8: integer[int8](format.Byte),
	reflect.Uint: integer[uint](format.Long), reflect.Uint64: integer[uint64](format.Long), reflect.Uint32: widened[uint32](format.Long),
	reflect.Uint16: widened[uint16](format.Int), reflect.Uint8: widened[uint8](format.Short),
	reflect.Float64: float[float64](format.Double), reflect.Float32: float[float32](format.Float),
	reflect.Bool: boolean(), reflect.String: text(reflect.String, format.Text),
}

func appendNumber(dst []byte, n uint64, size int) []byte {
	return binary.BigEndian.AppendUint64(dst, n<<(64-8*size))[:len(dst)+size]
}

// bare leaves out what strconv says of its own function and input.
func bare(err error) error {
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return number.Err
	}
	return err
}

func integer[N int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64](w format.Writable) node {
	size, signed := int(unsafe.Sizeof(N(0))), ^N(0) < 0
	var sign uint64
	if signed {
		sign = 1 << (8*size - 1)
	}
	return node{
		encode: func(dst []byte, p unsafe.Pointer) []byte { return appendNumber(dst, uint64(*(*N)(p))^sign, size) },
		decode: func(c *cursor, p unsafe.Pointer) { *(*N)(p) = N(c.number(size) ^ sign) },
		print: func(dst []byte, p unsafe.Pointer, _ string) []byte {
			if signed {
				return strconv.AppendInt(dst, int64(*(*N)(p)), 10)
			}
			return strconv.AppendUint(dst, uint64(*(*N)(p)), 10)
		},
		parse: func(text []byte, p unsafe.Pointer, _ string) error {
			if signed {
				n, err := strconv.ParseInt(string(text), 10, 8*size)
				*(*N)(p) = N(n)
				return bare(err)
			}
			n, err := strconv.ParseUint(string(text), 10, 8*size)
			*(*N)(p) = N(n)
			return bare(err)
		},
		payload:  func(dst []byte, p unsafe.Pointer) []byte { return w.AppendInt(dst, int64(*(*N)(p))) },
		load:     func(payload []byte, p unsafe.Pointer) { *(*N)(p) = N(w.Int(payload)) },
		writable: w, columns: 1, flat: true, isInteger: true, sign: sign,
	}
}

// widened is for an unsigned number. Every writable has a sign, so it takes a wider one, and is checked when it is read back.
func widened[N uint8 | uint16 | uint32](w format.Writable) node {
	n := integer[N](w)
	n.load = nil
	return n
}

func boolean() node {
	n := integer[uint8](format.Boolean)
	n.decode = func(c *cursor, p unsafe.Pointer) { *(*bool)(p) = c.number(1) != 0 }
	n.load = func(payload []byte, p unsafe.Pointer) { *(*bool)(p) = payload[0] != 0 }
	n.print = func(dst []byte, p unsafe.Pointer, _ string) []byte { return strconv.AppendBool(dst, *(*bool)(p)) }
	n.parse = func(text []byte, p unsafe.Pointer, _ string) (err error) {
		*(*bool)(p), err = strconv.ParseBool(string(text))
		return bare(err)
	}
	return n
}

func float[F float32 | float64](w format.Writable) node {
	const sign = 1 << 63
	width := 8 * int(unsafe.Sizeof(F(0)))
	return node{
		encode: func(dst []byte, p unsafe.Pointer) []byte {
			bits := math.Float64bits(float64(*(*F)(p)) + 0) // which turns -0 into 0
			return binary.BigEndian.AppendUint64(dst, bits^(uint64(int64(bits)>>63)|sign))
		},
		decode: func(c *cursor, p unsafe.Pointer) {
			bits := c.number(8)
			*(*F)(p) = F(math.Float64frombits(bits ^ (uint64(int64(^bits)>>63) | sign)))
		},
		print: func(dst []byte, p unsafe.Pointer, _ string) []byte { return appendFloat(dst, float64(*(*F)(p)), width) },
		parse: func(text []byte, p unsafe.Pointer, _ string) error {
			f, err := strconv.ParseFloat(string(text), width)
			*(*F)(p) = F(f)
			return bare(err)
		},
		payload:  func(dst []byte, p unsafe.Pointer) []byte { return w.AppendFloat(dst, float64(*(*F)(p))) },
		load:     func(payload []byte, p unsafe.Pointer) { *(*F)(p) = F(w.Float(payload)) },
		writable: w, columns: 1, flat: true,
	}
}

// appendFloat writes the fewest digits that read back as the same number, and like Hadoop gives a whole number a ".0".
func appendFloat(dst []byte, value float64, width int) []byte {
	notation, start := byte('f'), len(dst)
	if size := math.Abs(value); size >= 1e21 || size < 1e-6 && size != 0 {
		notation = 'e'
	}
	if dst = strconv.AppendFloat(dst, value, notation, -1, width); !bytes.ContainsAny(dst[start:], ".eIN") {
		dst = append(dst, ".0"...)
	}
	return dst
}

// bytesAt returns the bytes of a string or a slice, both of which begin with a pointer and a length.
func bytesAt(p unsafe.Pointer) []byte {
	s := *(*string)(p)
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

func setBytes(p unsafe.Pointer, kind reflect.Kind, b []byte) {
	if kind == reflect.String {
		*(*string)(p) = string(b)
	} else {
		*(*[]byte)(p) = slices.Clip(b)
	}
}

func text(kind reflect.Kind, w format.Writable) node {
	return node{
		encode: func(dst []byte, p unsafe.Pointer) []byte { return appendEscaped(dst, bytesAt(p)) },
		decode: func(c *cursor, p unsafe.Pointer) {
			if b := c.bytes(); !c.skipping {
				setBytes(p, kind, b)
			}
		},
		print: func(dst []byte, p unsafe.Pointer, _ string) []byte { return append(dst, bytesAt(p)...) },
		parse: func(text []byte, p unsafe.Pointer, _ string) error {
			setBytes(p, kind, text)
			return nil
		},
		writable: w, columns: 1, isBytes: true,
	}
}
