package proto

import (
	"bytes"
	"encoding/binary"
)

// Slots is the number of Redis Cluster's hash slots.
const Slots = 16384

var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
		table[i] = crc
	}
	return table
}()

// Tag returns what stands between a key's first braces, or nil.
func Tag(key []byte) []byte {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if size := bytes.IndexByte(key[open+1:], '}'); size > 0 {
			return key[open+1:][:size]
		}
	}
	return nil
}

// Slot returns a key's Redis Cluster slot: the CRC16 of its tag, or of all of it.
func Slot(key []byte) int {
	if tag := Tag(key); tag != nil {
		key = tag
	}
	var crc uint16
	for _, b := range key {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^b]
	}
	return int(crc % Slots)
}

// A Position is where a key lies in its collection: two bytes that name a bucket, and the key.
// A hash collection has a bucket for each slot, a range collection one, and a salted one a few.
// Shards are ranges of positions.
type Position []byte

// Bucket returns the bucket of a key, in a collection with that many.
func Bucket(key []byte, buckets int) int {
	if buckets == 1 {
		return 0
	}
	return Slot(key) % buckets
}

// AppendPosition appends the position of key in a bucket.
func AppendPosition(b []byte, bucket int, key []byte) []byte {
	return append(binary.BigEndian.AppendUint16(b, uint16(bucket)), key...)
}

// At returns the position of key in a bucket.
func At(bucket int, key []byte) Position {
	return AppendPosition(make([]byte, 0, 2+len(key)), bucket, key)
}

// Bucket is the position's bucket.
func (p Position) Bucket() int { return int(binary.BigEndian.Uint16(p)) }

// Key is the position's key.
func (p Position) Key() []byte { return p[2:] }

// Next returns the least position after p.
func (p Position) Next() Position { return append(p[:len(p):len(p)], 0) }

// A Span is the positions from Start up to End.
type Span struct{ Start, End Position }

// Contains reports whether p is in the span.
func (s Span) Contains(p Position) bool {
	return bytes.Compare(s.Start, p) <= 0 && bytes.Compare(p, s.End) < 0
}

// Empty reports whether the span has no positions.
func (s Span) Empty() bool { return bytes.Compare(s.Start, s.End) >= 0 }

// Intersect returns the positions that are in both spans.
func (s Span) Intersect(t Span) Span {
	if bytes.Compare(t.Start, s.Start) > 0 {
		s.Start = t.Start
	}
	if bytes.Compare(t.End, s.End) < 0 {
		s.End = t.End
	}
	return s
}

// Keys is the keys from From up to To. An empty To is no bound.
type Keys struct{ From, To []byte }

// Prefix returns the keys that start with prefix.
func Prefix(prefix []byte) Keys {
	end := len(prefix)
	for end > 0 && prefix[end-1] == 0xff {
		end--
	}
	to := bytes.Clone(prefix[:end])
	if end > 0 {
		to[end-1]++
	}
	return Keys{prefix, to}
}

// In returns the span of the keys within one bucket.
func (k Keys) In(bucket int) Span {
	if len(k.To) == 0 {
		return Span{At(bucket, k.From), At(bucket+1, nil)}
	}
	return Span{At(bucket, k.From), At(bucket, k.To)}
}

// Span returns the least span that holds the keys, in a collection with that many buckets.
func (k Keys) Span(buckets int) Span {
	// Keys that all begin with one whole tag are in one bucket.
	if end := bytes.IndexByte(k.From, '}'); end >= 0 && len(k.To) > 0 {
		if stem := k.From[:end+1]; Tag(stem) != nil && bytes.Compare(k.To, Prefix(stem).To) <= 0 {
			return k.In(Bucket(stem, buckets))
		}
	}
	return Span{k.In(0).Start, k.In(buckets - 1).End}
}
