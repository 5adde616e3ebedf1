package op

import (
	"bytes"

	"github.com/brasa-engine/brasa/internal/record"
)

// A Cursor finds the values of keys in records. Both must be in the order [record.Hashed].
type Cursor struct {
	// Earlier has all values of the key that was found but the last.
	Earlier record.Buffer
	Last    []byte

	key     []byte
	found   bool
	scanner record.Scanner
	head    record.Record
	more    bool
}

// NewCursor returns a Cursor, which must be closed.
func NewCursor(records *record.Buffer) *Cursor {
	c := &Cursor{Earlier: record.Buffer{Env: records.Env}, scanner: records.Scan()}
	c.head, c.more = c.scanner.Next()
	return c
}

// Seek moves to a key, which may be the one before, and reports whether it has values.
func (c *Cursor) Seek(key []byte) bool {
	if c.found && string(key) == string(c.key) {
		return true
	}
	if c.found = false; !c.at(key) {
		for hash := record.Hash(key); c.more; c.head, c.more = c.scanner.Next() {
			if h := record.Hash(c.head.Key); h > hash || h == hash && bytes.Compare(c.head.Key, key) >= 0 {
				break
			}
		}
	}
	c.Earlier.Reset()
	for ; c.at(key); c.head, c.more = c.scanner.Next() {
		if c.found {
			c.Earlier.Add(record.Record{Value: c.Last})
		}
		c.found, c.Last = true, append(c.Last[:0], c.head.Value...)
	}
	c.key = append(c.key[:0], key...)
	return c.found
}

func (c *Cursor) at(key []byte) bool { return c.more && string(c.head.Key) == string(key) }

// Close frees what the Cursor holds.
func (c *Cursor) Close() {
	c.scanner.Close()
	c.Earlier.Reset()
}
