package mapreduce

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

// None is the type of a key or value that is not needed. In the output it takes no room, and no tab.
type None = struct{}

// codec turns values of one type into bytes that sort as the values do, and back.
type codec[T any] struct {
	encode func(dst []byte, value T) []byte
	decode func(encoded []byte) T
	text   func(dst []byte, value T) []byte // nil for None
	view   func(value T) []byte             // the encoding without a copy, where the value is that already
	flat   bool                             // T holds no pointer, and its encodings are of one size
}

// viewer returns a function whose result is valid until its next call.
func (c codec[T]) viewer() func(T) []byte {
	if c.view != nil {
		return c.view
	}
	var buf []byte
	return func(value T) []byte {
		buf = c.encode(buf[:0], value)
		return buf
	}
}

func codecFor[T any]() codec[T] {
	for _, known := range []any{
		textCodec, stringCodec, noneCodec, floatCodec, unsignedCodec, signedCodec[int](), signedCodec[int32](), signedCodec[int64](),
	} {
		if c, fits := known.(codec[T]); fits {
			return c
		}
	}
	panic(fmt.Sprintf("mapreduce: a key or value cannot be a %T; use Text, string, int, int32, int64, uint64, float64 or None", *new(T)))
}

func appendBytes[T Text | string](dst []byte, value T) []byte { return append(dst, value...) }

var (
	textCodec = codec[Text]{
		encode: appendBytes[Text], text: appendBytes[Text],
		decode: func(encoded []byte) Text { return encoded },
		view:   func(value Text) []byte { return value },
	}
	stringCodec = codec[string]{
		encode: appendBytes[string], text: appendBytes[string],
		decode: func(encoded []byte) string { return string(encoded) },
	}
	noneCodec = codec[None]{
		encode: func(dst []byte, _ None) []byte { return dst },
		decode: func([]byte) None { return None{} },
		flat:   true,
	}
	unsignedCodec = codec[uint64]{
		encode: binary.BigEndian.AppendUint64, decode: binary.BigEndian.Uint64, flat: true,
		text: func(dst []byte, value uint64) []byte { return strconv.AppendUint(dst, value, 10) },
	}
	// A float's bits sort as it does once the sign is flipped, and for a negative one all the others too.
	floatCodec = codec[float64]{
		encode: func(dst []byte, value float64) []byte {
			bits := math.Float64bits(value + 0) // which turns -0 into 0
			return binary.BigEndian.AppendUint64(dst, bits^(uint64(int64(bits)>>63)|signBit))
		},
		decode: func(encoded []byte) float64 {
			bits := binary.BigEndian.Uint64(encoded)
			return math.Float64frombits(bits ^ (uint64(int64(^bits)>>63) | signBit))
		},
		text: appendFloat, flat: true,
	}
)

const signBit = 1 << 63

func signedCodec[T int | int32 | int64]() codec[T] {
	return codec[T]{
		encode: func(dst []byte, value T) []byte { return binary.BigEndian.AppendUint64(dst, uint64(value)^signBit) },
		decode: func(encoded []byte) T { return T(binary.BigEndian.Uint64(encoded) ^ signBit) },
		text:   func(dst []byte, value T) []byte { return strconv.AppendInt(dst, int64(value), 10) },
		flat:   true,
	}
}

// appendFloat writes the fewest digits that read back as the same number, and like Hadoop gives a whole number a ".0".
func appendFloat(dst []byte, value float64) []byte {
	format, start := byte('f'), len(dst)
	if size := math.Abs(value); size >= 1e21 || size < 1e-6 && size != 0 {
		format = 'e'
	}
	if dst = strconv.AppendFloat(dst, value, format, -1, 64); !bytes.ContainsAny(dst[start:], ".eIN") {
		dst = append(dst, ".0"...)
	}
	return dst
}
