package record

import "bytes"

// An Order is a way to sort records.
type Order struct {
	By By
	// Rows, if set, compares decoded values instead, and By is ignored.
	Rows Comparator
}

// By names an order on keys.
type By uint8

const (
	// Hashed brings equal keys together: by hash, then by key. It agrees with [Bucket].
	Hashed By = iota
	// Ascending is the order of the keys' bytes.
	Ascending
	// Descending is its reverse.
	Descending
)

// A Comparator is a user's comparison function.
type Comparator interface {
	// NewSlots returns room for n decoded rows.
	NewSlots(n int) Slots
	// RowSize is the size of a decoded row, without what it points to.
	RowSize() int
}

// Slots holds decoded rows, so that a row is decoded once however often it is compared.
type Slots interface {
	Load(slot int, value []byte)
	Compare(a, b int) int
}

// Rank is a number that orders keys. Keys of equal rank need Compare.
func (by By) Rank(key []byte) uint64 {
	switch by {
	case Hashed:
		return Hash(key)
	case Ascending:
		return Prefix(key)
	default:
		return ^Prefix(key)
	}
}

// Compare orders keys of equal rank, and any keys unless by is Hashed.
func (by By) Compare(a, b []byte) int {
	if by == Descending {
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}
