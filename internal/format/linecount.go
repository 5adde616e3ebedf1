package format

import (
	"bytes"
	"sync"
)

// A LineCounter gives the lines of places. For those that come in order, it reads a file once.
type LineCounter struct {
	Cursor *Cursor // for its Stop and its Requests

	source *source
	line   int64 // of source.pos
}

// lineMemo holds what the LineCounters of a file have learned.
type lineMemo struct {
	sync.Mutex
	marks []lineMark
}

// A lineMark is the line of an offset.
type lineMark struct{ offset, line int64 }

// Line returns the line of p, from 1, or 0 with an error.
func (c *LineCounter) Line(p Place) (int64, error) {
	if s := c.source; s == nil || s.stored.piece.File != p.File || s.pos > max(p.Offset, s.origin) {
		if err := c.open(p); err != nil {
			return 0, err
		}
	}
	err := c.source.skim(p.Offset, func(text []byte) int {
		c.line += int64(bytes.Count(text, []byte{'\n'}))
		return len(text)
	})
	if err != nil {
		return 0, err
	}
	return c.line, nil
}

// open starts at the nearest mark before p.
func (c *LineCounter) open(p Place) error {
	c.Close()
	s, err := openSource(Piece{File: p.File}, c.Cursor, reuseBlocks)
	if err != nil {
		return err
	}
	if err := s.begin(); err != nil {
		s.close()
		return err
	}
	from := lineMark{s.pos, 1}
	p.File.lines.Lock()
	for _, m := range p.File.lines.marks {
		if from.offset < m.offset && m.offset <= p.Offset {
			from = m
		}
	}
	p.File.lines.Unlock()
	c.source, c.line = s, from.line
	s.stored.file.Expect(from.offset, p.File.Size)
	return s.seek(from.offset)
}

// Close releases the file, and leaves a mark for the next counter.
func (c *LineCounter) Close() {
	s := c.source
	if s == nil {
		return
	}
	if lines := &s.stored.piece.File.lines; s.decoder == nil && s.pos >= markEvery {
		lines.Lock()
		lines.marks = append(lines.marks, lineMark{s.pos, c.line})
		lines.Unlock()
	}
	s.close()
	c.source = nil
}
