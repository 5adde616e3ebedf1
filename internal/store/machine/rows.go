package machine

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A row's key in Pebble is this byte, its collection's ID and its position. It does not name
// the shard, so a split moves no data. Its value is its expiry as a varint, and the user's value.
const rowPrefix = 'd'

func appendPrefix(b []byte, c proto.CollectionID) []byte {
	return binary.AppendUvarint(append(b, rowPrefix), uint64(c))
}

// Bounds returns the keys in Pebble of a span of a collection.
func Bounds(c proto.CollectionID, span proto.Span) pebble.KeyRange {
	return pebble.KeyRange{Start: append(appendPrefix(nil, c), span.Start...), End: append(appendPrefix(nil, c), span.End...)}
}

// Rows returns an iterator over a span of a collection. It is a snapshot: unlike Pebble's own
// snapshots, it keeps its rows when they are excised.
func Rows(db *pebble.DB, c proto.CollectionID, span proto.Span) (*pebble.Iterator, error) {
	bounds := Bounds(c, span)
	return db.NewIter(&pebble.IterOptions{LowerBound: bounds.Start, UpperBound: bounds.End})
}

// A cell is what a key holds.
type cell struct {
	found   bool
	value   []byte
	expires int64
}

func decodeCell(stored []byte) cell {
	expires, size := binary.Uvarint(stored)
	return cell{true, stored[max(size, 0):], int64(expires)}
}

func (c cell) expired(now int64) bool { return c.expires != 0 && c.expires <= now }

// at returns the cell as a reader sees it.
func (c cell) at(now int64) cell {
	if c.expired(now) {
		return cell{}
	}
	return c
}

// load appends the stored value of key to buffer, to which the cell then points.
func load(db *pebble.DB, key, buffer []byte) (cell, []byte, error) {
	stored, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return cell{}, buffer, nil
	} else if err != nil {
		return cell{}, buffer, err
	}
	start := len(buffer)
	buffer = append(buffer, stored...)
	return decodeCell(buffer[start:]), buffer, closer.Close()
}

// Get returns the value of a key of a collection with one bucket, or nil.
func Get(db *pebble.DB, c proto.CollectionID, key []byte) ([]byte, error) {
	found, _, err := load(db, proto.AppendPosition(appendPrefix(nil, c), 0, key), nil)
	return found.value, err
}

// Set adds to a batch what Get returns.
func Set(batch *pebble.Batch, c proto.CollectionID, key, value []byte) error {
	return batch.Set(proto.AppendPosition(appendPrefix(nil, c), 0, key), append([]byte{0}, value...), nil)
}
