package record

import (
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work"
)

// blockSize is what a Buffer collects before it spills. Seven such blocks and their last
// records fill a page.
const blockSize = 35 << 10

// A Buffer is a list of records of any size. All records are added before any is read.
type Buffer struct {
	Env *work.Env

	spool *spool.Spool
	tail  []byte
	count int
}

// Add copies r in.
func (b *Buffer) Add(r Record) {
	b.count++
	if b.tail = Append(b.tail, r); len(b.tail) >= blockSize {
		b.spill()
	}
}

func (b *Buffer) spill() {
	b.Env.Poll()
	if b.spool == nil {
		b.spool = b.Env.Spill.New().Metered(&b.Env.Spilled)
	}
	b.Env.Check(b.spool.Append(b.tail))
	b.tail = b.tail[:0]
}

// park frees the buffer's own memory and its file descriptor until it is read.
func (b *Buffer) park() {
	if len(b.tail) > 0 {
		b.spill()
	}
	b.tail = nil
	b.Env.Check(b.spool.Seal())
}

// Len is the number of records.
func (b *Buffer) Len() int { return b.count }

// Reset empties the buffer and frees what it spilled.
func (b *Buffer) Reset() {
	if b.spool != nil {
		b.spool.Drop()
		b.spool = nil
	}
	b.tail, b.count = b.tail[:0], 0
}

// All yields the records in order. Loops over one buffer may nest.
func (b *Buffer) All(yield func(Record) bool) {
	scanner := b.Scan()
	defer scanner.Close()
	for {
		if r, ok := scanner.Next(); !ok || !yield(r) {
			return
		}
	}
}

// A Scanner reads a Buffer from its start.
type Scanner struct {
	env         *work.Env
	reader      *spool.Reader
	next        int // the next block of reader
	block, tail []byte
}

// Scan returns a Scanner, which must be closed.
func (b *Buffer) Scan() Scanner {
	if b.spool == nil {
		return Scanner{env: b.Env, block: b.tail}
	}
	b.Env.Check(b.spool.Seal())
	return Scanner{env: b.Env, reader: b.spool.Open(), tail: b.tail}
}

// Next returns the next record.
func (s *Scanner) Next() (r Record, ok bool) {
	s.env.Poll()
	if len(s.block) == 0 {
		if s.reader != nil && s.next < s.reader.Len() {
			block, err := s.reader.Block(s.next)
			s.env.Check(err)
			s.block = block
			s.next++
		} else if s.block, s.tail = s.tail, nil; len(s.block) == 0 {
			return Record{}, false
		}
	}
	r, s.block = Next(s.block)
	return r, true
}

// Close releases the Buffer's blocks.
func (s *Scanner) Close() {
	if s.reader != nil {
		s.reader.Close()
	}
}
