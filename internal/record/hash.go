package record

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// ShortKey is the longest key that [Words] takes.
const ShortKey = 15

// hashMask is all ones, except in tests of collisions.
var hashMask = ^uint64(0)

// WeakenHash keeps only the hash's bits in mask, until restore is called. It is for
// tests, while no job runs.
func WeakenHash(mask uint64) (restore func()) {
	hashMask = mask
	return func() { hashMask = ^uint64(0) }
}

// Hash is a key's hash, the same in every process. Its top bits choose the partition.
func Hash(key []byte) uint64 {
	if len(key) <= ShortKey {
		return HashWords(Words(key))
	}
	return xxhash.Sum64(key) & hashMask
}

// HashWords is the [Hash] of a short key, given its [Words].
func HashWords(w0, w1 uint64) uint64 {
	return fold(fold(w0^0xa0761d6478bd642f, w1^0xe7037ed1a0b428db), 0x9e3779b97f4a7c15) & hashMask
}

// Mix returns a well-spread number that depends on a seed and a position alone.
func Mix(seed uint64, part int, row int64) uint64 {
	stream := fold(seed^0xa0761d6478bd642f, uint64(part)^0xe7037ed1a0b428db)
	x := stream + uint64(row)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// Bucket maps a hash to [0, n), keeping the order of hashes.
func Bucket(hash uint64, n int) int {
	hi, _ := bits.Mul64(hash, uint64(n))
	return int(hi)
}

// wordMasks[n] keeps the first n bytes of two words.
var wordMasks = func() (masks [ShortKey + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Words packs a key of at most ShortKey bytes into two little-endian words. The last byte
// is the length plus one, so w1 is never 0.
//
// Key lengths are too irregular to branch on, so it loads 16 bytes and masks them. That
// reads past the key, which is harmless as long as it stays in the key's memory page.
//
//go:nocheckptr
//go:norace
func Words(key []byte) (w0, w1 uint64) {
	p := (*[16]byte)(unsafe.Pointer(unsafe.SliceData(key)))
	if len(key) == 0 || uintptr(unsafe.Pointer(p))%4096 > 4096-16 {
		p = new([16]byte)
		copy(p[:], key)
	}
	mask := &wordMasks[len(key)&ShortKey]
	return binary.LittleEndian.Uint64(p[:8]) & mask[0],
		binary.LittleEndian.Uint64(p[8:])&mask[1] | uint64(len(key)+1)<<56
}

// Prefix is a number that orders keys as their first seven bytes do. Its low byte is the
// key's length, or 8 if the key goes on; so keys with equal prefixes are equal unless
// [GoesOn] says otherwise.
func Prefix(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)&^0xff | 8
	}
	w0, _ := Words(key)
	return bits.ReverseBytes64(w0) | uint64(len(key))
}

// GoesOn reports whether the key with this [Prefix] is longer than the prefix shows.
func GoesOn(prefix uint64) bool { return byte(prefix) == 8 }
