package transfer

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// ChunkSize is how many bytes one checksum covers.
const ChunkSize = 512

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// SumsLength returns the size of the checksums of length bytes.
func SumsLength(length int64) int64 { return (length + ChunkSize - 1) / ChunkSize * crc32.Size }

// AppendSums appends the checksums of data to sums.
func AppendSums(sums, data []byte) []byte {
	for len(data) > 0 {
		n := min(len(data), ChunkSize)
		sums = binary.BigEndian.AppendUint32(sums, crc32.Checksum(data[:n], castagnoli))
		data = data[n:]
	}
	return sums
}

// ExtendSum returns the checksum of a partial chunk after more has been added to it.
func ExtendSum(sum uint32, more []byte) uint32 { return crc32.Update(sum, castagnoli, more) }

// Verify returns how many leading bytes of data are sound, and an error if that is not all.
// offset is where data lies in its block.
func Verify(sums, data []byte, offset int64) (int, error) {
	return verify(castagnoli, sums, data, offset)
}

// ConvertSums verifies data against checksums of Hadoop's older type, CRC32, and overwrites them with this package's.
func ConvertSums(sums, data []byte, offset int64) error {
	_, err := verify(crc32.IEEETable, sums, data, offset)
	if err == nil {
		AppendSums(sums[:0], data)
	}
	return err
}

func verify(table *crc32.Table, sums, data []byte, offset int64) (int, error) {
	for at := 0; at < len(data); at += ChunkSize {
		if crc32.Checksum(data[at:min(len(data), at+ChunkSize)], table) != binary.BigEndian.Uint32(sums) {
			return at, fault.Corrupt.Errorf("checksum mismatch at byte %d of the block", offset+int64(at))
		}
		sums = sums[crc32.Size:]
	}
	return len(data), nil
}

func checksumKind() *hadooppb.Checksum {
	return &hadooppb.Checksum{Type: hadooppb.ChecksumType_CHECKSUM_CRC32C.Enum(), ChunkSize: new(uint32(ChunkSize))}
}

// CheckKind returns an error unless kind is the checksum that this package uses.
func CheckKind(kind *hadooppb.Checksum) error {
	if kind.GetType() != hadooppb.ChecksumType_CHECKSUM_CRC32C || kind.GetChunkSize() != ChunkSize {
		return fault.Unsupported.Errorf("checksums must be CRC32C over %d bytes, not %v over %d", ChunkSize, kind.GetType(), kind.GetChunkSize())
	}
	return nil
}

// chunkSpan widens [start, end) to whole chunks, within a replica of the given length.
func chunkSpan(start, end, length int64) (int64, int64) {
	return start - start%ChunkSize, min((end+ChunkSize-1)/ChunkSize*ChunkSize, length)
}
