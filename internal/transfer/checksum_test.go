package transfer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
)

func TestConvertSums(t *testing.T) {
	data := bytes.Repeat([]byte("seven.."), 100)
	var sums []byte
	for chunk := range slices.Chunk(data, ChunkSize) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk))
	}
	damaged := slices.Clone(data)
	damaged[600]++
	if err := ConvertSums(sums, damaged, 0); !errors.Is(err, fault.Corrupt) {
		t.Errorf("damaged data gave %v", err)
	}
	if err := ConvertSums(sums, data, 0); err != nil || !bytes.Equal(sums, AppendSums(nil, data)) {
		t.Errorf("got %x, %v", sums, err)
	}
}
