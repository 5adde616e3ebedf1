// Package record handles rows as encoded keys and values: their layout in blocks, their
// hash, and sorting and grouping them in bounded memory. Nothing here depends on a row's
// type, so it is compiled once for all programs.
//
// Keys are equal when their bytes are, and order as their bytes do. Every sort is stable,
// so its result is the same whether or not it spilled.
package record

import (
	"encoding/binary"
	"math/bits"
)

// A Record is a view of an encoded row. It is valid until its producer moves on.
type Record struct{ Key, Value []byte }

// A stored record is a header, the key and the value. The header is two bytes, the
// lengths of the two; or one byte, longForm, and the lengths as varints. If its first
// byte has the shared bit, the key is the start of the value and is not stored again.
const (
	shared    = 0x80
	longForm  = 0x7f
	maxHeader = 1 + 2*binary.MaxVarintLen64
)

// MaxSize is the most that [Append] adds for r.
func MaxSize(r Record) int { return maxHeader + len(r.Key) + len(r.Value) }

// Size is exactly what [Append] adds for r.
func Size(r Record) int {
	k, v, header := len(r.Key), len(r.Value), 2
	if k >= longForm || v > 0xff {
		header = 1 + (bits.Len(uint(k|1))+6)/7 + (bits.Len(uint(v|1))+6)/7
	}
	if r.sharesKey() {
		k = 0
	}
	return header + k + v
}

// sharesKey goes by content, so that equal records are stored as equal bytes. The first
// byte settles most cases without a call.
func (r Record) sharesKey() bool {
	k := len(r.Key)
	return 0 < k && k <= len(r.Value) && r.Key[0] == r.Value[0] && string(r.Key) == string(r.Value[:k])
}

// Append adds r to a block.
func Append(block []byte, r Record) []byte {
	k, v := len(r.Key), len(r.Value)
	var flag byte
	if r.sharesKey() {
		flag = shared
	}
	if k < longForm && v <= 0xff {
		block = append(block, byte(k)|flag, byte(v))
	} else {
		block = append(block, longForm|flag)
		block = binary.AppendUvarint(binary.AppendUvarint(block, uint64(k)), uint64(v))
	}
	if flag == 0 {
		block = append(block, r.Key...)
	}
	return append(block, r.Value...)
}

// Next reads the first record of a block, and returns the rest.
func Next(block []byte) (Record, []byte) {
	head := block[0]
	k, v, at := int(head&longForm), int(block[1]), 2
	if k == longForm {
		k, v, at = longHeader(block)
	}
	key := block[at : at+k]
	if head&shared == 0 {
		at += k
	}
	return Record{key, block[at : at+v]}, block[at+v:]
}

func longHeader(block []byte) (k, v, size int) {
	keyLen, n := binary.Uvarint(block[1:])
	valueLen, m := binary.Uvarint(block[1+n:])
	return int(keyLen), int(valueLen), 1 + n + m
}
