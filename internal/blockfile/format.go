// Package blockfile owns the file that holds one map attempt's output: blocks
// of bytes, each of one partition, and an index that finds a partition's blocks.
//
// A reader gets exactly the blocks that were written, or [ErrDamaged]. No
// length is used before its checksum has been verified. A file is
//
//	blocks   back to back, in the order appended
//	entries  offset, length and checksum of each block, sorted by partition
//	rows     the number of each partition's first entry, then of all entries
//	footer   magic and version, offset of the entries, number of partitions
//
// Numbers are 64 bits, little-endian, and checksums are CRC-32C. Each entry,
// row and footer is sealed on its own, so that part of the index can be
// trusted without reading the rest.
package blockfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
)

// ErrDamaged reports a file that is missing, cut short or changed.
var ErrDamaged = errors.New("block file is missing or damaged")

const (
	magic = "BRASABF1" // the last byte is the version

	sealSize   = 4
	entrySize  = 8 + 8 + 4 + sealSize
	rowSize    = 8 + sealSize
	footerSize = 8 + 8 + 8 + sealSize
)

var (
	le         = binary.LittleEndian
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
)

// An entry locates one block.
type entry struct {
	offset, length int64
	sum            uint32
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli()) }

// seal appends the checksum of a record that belongs at offset. The offset is
// part of it, so a record that has moved, or a run of zeros, is not accepted.
func seal(record []byte, offset int64) []byte {
	return le.AppendUint32(record, sealOf(record, offset))
}

func sealed(record []byte, offset int64) bool {
	n := len(record) - sealSize
	return le.Uint32(record[n:]) == sealOf(record[:n], offset)
}

func sealOf(record []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset)^uint32(offset>>32), castagnoli(), record)
}

func damaged(name string, why any) error {
	return fmt.Errorf("%s: %w: %v", name, ErrDamaged, why)
}
