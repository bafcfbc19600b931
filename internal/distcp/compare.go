package distcp

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io"
	"slices"

	"github.com/gdfs/gdfs/client"
)

// sameContents has the datanodes compare checksums. Those depend on where the blocks end, so where that differs it reads both files.
func sameContents(original *client.File, target Place) (bool, error) {
	copied, err := target.FS.OpenFile(target.Path)
	if err != nil {
		return false, err
	}
	defer copied.Close()
	if copied.Info().IsDir() || copied.Info().Size() != original.Info().Size() {
		return false, nil
	}
	digest := storedDigest
	lengthsA, errA := blockLengths(original)
	lengthsB, errB := blockLengths(copied)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	if !slices.Equal(lengthsA, lengthsB) {
		digest = readDigest
	}
	a, errA := digest(original)
	b, errB := digest(copied)
	err = cmp.Or(errA, errB)
	return err == nil && bytes.Equal(a, b), err
}

func blockLengths(file *client.File) (lengths []int64, err error) {
	for block, err := range file.Blocks() {
		if err != nil {
			return nil, err
		}
		lengths = append(lengths, block.Length)
	}
	return lengths, nil
}

func storedDigest(file *client.File) ([]byte, error) {
	checksum, err := file.Checksum()
	return checksum.Bytes, err
}

func readDigest(file *client.File) ([]byte, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	digest := sha256.New()
	_, err := file.WriteTo(digest)
	return digest.Sum(nil), err
}
