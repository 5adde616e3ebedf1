package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
	"github.com/brasa-engine/brasa/internal/format/scan"
)

// NumberOptions says how to read rows of numbers.
type NumberOptions struct {
	// Separator is the ASCII character between numbers, such as ','. Zero or a space means any
	// run of spaces and tabs.
	Separator rune
	// Header says that the first line of each file is not a row.
	Header bool
}

// CheckNumbers reports what is wrong with the options, or nil.
func CheckNumbers(o NumberOptions) error {
	if s := o.Separator; s < 0 || s >= utf8.RuneSelf || strings.ContainsRune("\r\n+-.0123456789eE", s) {
		return fmt.Errorf("NumberOptions.Separator %q must be an ASCII character other than a line end or part of a number", s)
	}
	return nil
}

// Numbers emits the rows that start in p. Those of one block share an allocation.
func Numbers(p Piece, o NumberOptions, c *Cursor, emit func([]float64)) error {
	r := numberReaders.Get().(*numberReader)
	defer func() {
		if r.index.Capacity() <= chunkBytes {
			numberReaders.Put(r)
		}
	}()
	return lineBlocks(p, c, reuseBlocks, func(s *source, text []byte, limit int) (int, error) {
		if s.pos == s.origin && o.Header {
			return bytes.IndexByte(text, '\n') + 1, nil
		}
		used := r.split(text, limit, byte(o.Separator))
		return used, r.emit(s, text, emit)
	})
}

var numberReaders = sync.Pool{New: func() any { return &numberReader{decoder: cell.NewPlainFloats()} }}

// A numberReader holds the cells and the rows of one block.
type numberReader struct {
	index   scan.Index
	decoder cell.Decoder
	cells   []cell.Span
	rows    []int32 // where each ends in cells
}

// split finds the complete rows that start before text[limit], and returns their length.
func (r *numberReader) split(text []byte, limit int, separator byte) (used int) {
	r.cells, r.rows = r.cells[:0], r.rows[:0]
	if end := bytes.IndexByte(text[limit-1:], '\n'); end >= 0 {
		text = text[:limit+end]
	} else if text = text[:bytes.LastIndexByte(text, '\n')+1]; len(text) == 0 {
		return 0
	}
	runs := separator == 0 || separator == ' '
	if runs {
		separator = ' '
		for rest := text; ; {
			tab := bytes.IndexByte(rest, '\t')
			if tab < 0 {
				break
			}
			rest[tab], rest = ' ', rest[tab+1:]
		}
	}
	ends := r.index.Cells(text, separator, false).Ends[1:]
	cells, rows := slices.Grow(r.cells, len(ends))[:len(ends)], r.rows
	n, first, start := 0, 0, int32(0)
	for _, end := range ends {
		c, last := cell.Span{Start: start, End: end}, text[end] == '\n'
		if start = end + 1; last && c.End > c.Start && text[end-1] == '\r' {
			c.End--
		}
		if cells[n] = c; c.End > c.Start || !runs {
			n++
		}
		switch {
		case !last || n == first:
		case !runs && n == first+1 && isBlank(text[c.Start:c.End], ' '):
			n--
		default:
			rows, first = append(rows, int32(n)), n
		}
	}
	r.cells, r.rows = cells[:n], rows
	return len(text)
}

// emit converts the rows that split found. Those before a fault are emitted first.
func (r *numberReader) emit(s *source, text []byte, emit func([]float64)) error {
	values := make([]float64, len(r.cells))
	good, err := r.decoder.Decode(text, r.cells, unsafe.Pointer(unsafe.SliceData(values)), 8)
	first := 0
	for _, end := range r.rows {
		if s.cursor.Stop.Load() {
			return ErrStopped
		}
		s.cursor.At.Offset = s.pos + int64(r.cells[first].Start)
		if int(end) > good {
			c := r.cells[good]
			return &fault{s.cursor.At.Offset, badNumber(good-first, view(text[c.Start:c.End]), err)}
		}
		emit(values[first:end:end])
		first = int(end)
	}
	return nil
}

func badNumber(column int, text string, err error) error {
	switch {
	case strings.TrimSpace(text) == "":
		err = errors.New("the cell is empty")
	case strings.ContainsAny(strings.TrimSpace(text), ",;|\t "):
		err = fmt.Errorf("%w: is NumberOptions.Separator right?", err)
	}
	return fmt.Errorf("column %d: cannot read %s: %w", column+1, excerpt(text), err)
}
