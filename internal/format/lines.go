package format

import (
	"bytes"
	"cmp"
	"math"
)

// Lines emits the lines that start in p, without their LF or CRLF.
func Lines(p Piece, c *Cursor, emit func(string)) error {
	mem := borrowScratch()
	defer mem.release()
	return lineBlocks(p, c, keepBlocks, func(s *source, block []byte, limit int) (int, error) {
		text, base, start := view(block), s.pos, 0
		for _, end := range mem.index.Lines(block) {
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
			emit(line)
		}
		return start, nil
	})
}

// lineBlocks is source.records for a piece whose records are lines.
func lineBlocks(p Piece, c *Cursor, use blockUse, parse func(s *source, block []byte, limit int) (int, error)) error {
	return read(p, c, use, func(s *source) error {
		if p.Start > 0 {
			if err := s.align(func(text []byte) int { return bytes.IndexByte(text, '\n') }); err != nil {
				return err
			}
		}
		return s.records(func(block []byte, limit int) (int, error) {
			if s.pos == s.origin {
				if err := checkReturns(s, block); err != nil {
					return 0, err
				}
			}
			return parse(s, block, limit)
		})
	})
}

// checkReturns returns errReturns if block starts a text that has a CR inside and no LF.
// Anywhere else a lone CR is data. The other pieces of such a text find no line to start at.
func checkReturns(s *source, block []byte) error {
	if whole := s.unended && s.endsWith(block); s.returns || !whole && !tooLong(block) {
		return nil
	}
	if s.unended && s.endsWith(block) {
		block = block[:len(block)-1]
	}
	if bytes.IndexByte(block, '\n') >= 0 || bytes.IndexByte(bytes.TrimSuffix(block, []byte{'\r'}), '\r') < 0 {
		return nil
	}
	mixed := false
	err := s.skim(math.MaxInt64, func(text []byte) int {
		i := bytes.IndexByte(text, '\n')
		if mixed = i >= 0 && (i < len(s.ahead)-1 || !s.unended); mixed {
			return 0
		}
		return len(text)
	})
	if mixed {
		return &fault{s.origin, errCROnly}
	}
	return cmp.Or(err, errReturns)
}
