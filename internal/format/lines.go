package format

import (
	"bytes"
	"sync"

	"github.com/brasa-engine/brasa/internal/format/scan"
)

var indexes = sync.Pool{New: func() any { return new(scan.Index) }}

// borrowIndex returns an Index and the function that gives it back.
func borrowIndex() (*scan.Index, func()) {
	x, _ := indexes.Get().(*scan.Index)
	return x, func() {
		if x.Capacity() <= chunkBytes {
			indexes.Put(x)
		}
	}
}

// Lines emits the lines that start in p, without their LF or CRLF.
func Lines(p Piece, c *Cursor, emit func(string)) error {
	return lines(p, c, emit, new(error))
}

// lines is Lines for an emit that can reject its line, by setting *rejected.
func lines(p Piece, c *Cursor, emit func(string), rejected *error) error {
	index, release := borrowIndex()
	defer release()
	return read(p, c, keepBlocks, func(s *source) error {
		if p.Start > 0 {
			if err := s.align(func(text []byte) int { return bytes.IndexByte(text, '\n') }); err != nil {
				return err
			}
		}
		return s.records(s.end, func(block []byte, limit int) (int, error) {
			text, base, start := view(block), s.pos, 0
			for _, end := range index.Lines(block) {
				if start >= limit {
					break
				}
				if c.Stop.Load() {
					return 0, ErrStopped
				}
				line := text[start:end]
				if n := len(line) - 1; n >= 0 && line[n] == '\r' {
					line = line[:n]
				}
				c.At.Offset = base + int64(start)
				start = int(end) + 1
				if emit(line); *rejected != nil {
					return 0, &fault{c.At.Offset, *rejected}
				}
			}
			return start, nil
		})
	})
}
