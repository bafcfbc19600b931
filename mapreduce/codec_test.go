package mapreduce

import (
	"bytes"
	"math"
	"strings"
	"testing"
)

// checkCodec takes values in ascending order, and their text.
func checkCodec[T comparable](t *testing.T, text string, values ...T) {
	t.Helper()
	c := codecFor[T]()
	var last []byte
	var printed []string
	for i, value := range values {
		encoded := c.encode(nil, value)
		if got := c.decode(encoded); got != value {
			t.Errorf("%v comes back as %v", value, got)
		}
		if i > 0 && bytes.Compare(last, encoded) >= 0 {
			t.Errorf("%v does not sort after %v", value, values[i-1])
		}
		last, printed = encoded, append(printed, string(c.text(nil, value)))
	}
	if got := strings.Join(printed, " "); got != text {
		t.Errorf("printed as %q, want %q", got, text)
	}
}

func TestEncodingsKeepOrderAndValue(t *testing.T) {
	checkCodec[int64](t, "-9223372036854775808 -1 0 256 9223372036854775807", math.MinInt64, -1, 0, 256, math.MaxInt64)
	checkCodec[int32](t, "-2147483648 -1 7", math.MinInt32, -1, 7)
	checkCodec(t, "-3 10", -3, 10)
	checkCodec[uint64](t, "0 18446744073709551615", 0, math.MaxUint64)
	checkCodec(t, "-Inf -2.5 -1e-09 0.0 0.1 3.0 1e+21 +Inf", math.Inf(-1), -2.5, -1e-9, 0, 0.1, 3, 1e21, math.Inf(1))
	checkCodec(t, " A a \xff", "", "A", "a", "\xff")
}

func TestZerosAreOneKey(t *testing.T) {
	if c := codecFor[float64](); !bytes.Equal(c.encode(nil, 0), c.encode(nil, math.Copysign(0, -1))) {
		t.Error("0 and -0 are equal, and would go to two calls of the reduce function")
	}
}
