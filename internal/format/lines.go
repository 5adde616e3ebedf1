package format

import "bytes"

// Lines emits the lines that start in p, without their LF or CRLF.
func Lines(p Piece, c *Cursor, emit func(string)) error {
	return lines(p, c, emit, new(error))
}

// lines is Lines for an emit that can reject its line, by setting *rejected.
func lines(p Piece, c *Cursor, emit func(string), rejected *error) error {
	mem := borrowScratch()
	defer mem.release()
	return read(p, c, keepBlocks, func(s *source) error {
		if p.Start > 0 {
			if err := s.align(func(text []byte) int { return bytes.IndexByte(text, '\n') }); err != nil {
				return err
			}
		}
		return s.records(func(block []byte, limit int) (int, error) {
			if s.pos == s.origin && endsLinesWithCR(s, block) {
				return 0, &fault{s.pos, errCROnly}
			}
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
				if emit(line); *rejected != nil {
					return 0, &fault{c.At.Offset, *rejected}
				}
			}
			return start, nil
		})
	})
}

// endsLinesWithCR reports whether block, the start of the text, has a CR inside a first
// line that no LF ends. Anywhere else a lone CR is data.
func endsLinesWithCR(s *source, block []byte) bool {
	if whole := s.unended && s.endsWith(block); !whole && len(block) <= maxRecord {
		return false
	}
	block = block[:len(block)-1]
	return bytes.IndexByte(block, '\n') < 0 && bytes.IndexByte(bytes.TrimSuffix(block, []byte{'\r'}), '\r') >= 0
}
