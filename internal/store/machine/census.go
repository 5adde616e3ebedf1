package machine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A Census is what one pass over a shard's rows found. Writes do not read their keys, so no
// count is kept up as they happen.
type Census struct {
	Keys, Bytes int64
	NextExpiry  int64          // the soonest that is still to come, or 0
	Middle      proto.Position // where a split halves the bytes, or nil
}

// Count takes the census of rows, which [Rows] gave for shard. It calls expired with the key of
// each row that has expired, and stops if pace, which it calls now and then, returns an error.
func Count(rows *pebble.Iterator, shard *proto.Descriptor, now int64, expired func(key []byte), pace func() error) (Census, error) {
	var c Census
	prefix := len(appendPrefix(nil, shard.Collection))
	var marks []proto.Position // one for each stride of bytes
	stride := int64(256)
	for n, valid := 1, rows.First(); valid; n, valid = n+1, rows.Next() {
		if n%1024 == 0 {
			if err := pace(); err != nil {
				return c, err
			}
		}
		p, stored := proto.Position(rows.Key()[prefix:]), decodeCell(rows.Value())
		if stored.expired(now) {
			expired(p.Key())
			continue
		}
		if stored.expires != 0 {
			c.NextExpiry = min(cmp.Or(c.NextExpiry, stored.expires), stored.expires)
		}
		for int64(len(marks))*stride <= c.Bytes {
			if marks = append(marks, slices.Clone(p)); len(marks) == 64 {
				for i := range 32 {
					marks[i] = marks[2*i]
				}
				marks, stride = marks[:32], 2*stride
			}
		}
		c.Keys++
		c.Bytes += int64(len(p.Key()) + len(stored.value))
	}
	c.Middle = Middle(shard, marks)
	return c, rows.Error()
}

// Middle returns where to cut a shard so that either side has at least a fifth of the
// positions, which are in order. It returns nil if one key or one slot has too many for that.
func Middle(shard *proto.Descriptor, positions []proto.Position) (best proto.Position) {
	n, fewer := len(positions), 0
	for i := 1; i < n; i++ {
		cut := cutBetween(shard, positions[i-1], positions[i])
		if side := min(i, n-i); cut != nil && side > fewer && 5*side >= n {
			best, fewer = cut, side
		}
	}
	return best
}

// cutBetween returns the shortest position after a and up to b, or nil. A slot is never cut.
func cutBetween(shard *proto.Descriptor, a, b proto.Position) proto.Position {
	size := 2
	for size <= min(len(a), len(b)) && bytes.Equal(a[:size], b[:size]) {
		size++
	}
	if size > len(b) || size > 2 && shard.Buckets == proto.Slots || size > 256 {
		return nil
	}
	return slices.Clone(b[:size])
}

// Hash returns a hash of a state, as Append gave it, and of its rows.
func Hash(state []byte, rows *pebble.Iterator) (uint64, error) {
	digest := xxhash.New()
	_, _ = digest.Write(state)
	var row []byte
	for valid := rows.First(); valid; valid = rows.Next() {
		row = proto.AppendBytes(proto.AppendBytes(row[:0], rows.Key()), rows.Value())
		_, _ = digest.Write(row)
	}
	return digest.Sum64(), rows.Error()
}
