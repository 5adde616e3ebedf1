package format

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"sync"
)

// markEvery is how often a reader or a scan leaves a mark for others.
const markEvery = 1 << 20

// csvMemo holds a file's tables, one for each way it has been read.
type csvMemo struct {
	mu     sync.Mutex
	tables map[tableKey]*table
}

type tableKey struct {
	row     reflect.Type
	options CSVOptions
	skips   bool
}

// table returns the table for a type and options, building it once.
func (m *csvMemo) table(row reflect.Type, o CSVOptions, skips bool, build func() (*table, error)) (*table, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o.Encoding = nil // it is the file's, and may not be comparable
	key := tableKey{row, o, skips}
	if t := m.tables[key]; t != nil {
		return t, nil
	}
	t, err := build()
	if err != nil {
		return nil, err
	}
	if m.tables == nil {
		m.tables = map[tableKey]*table{}
	}
	m.tables[key] = t
	return t, nil
}

// mark says whether an odd number of quotes lies between the header and an offset. In
// RFC 4180 that is exactly whether the offset is inside a quoted cell. Where bad rows are
// skipped, counting quotes tells nothing, and every mark is at the start of a row.
type mark struct {
	offset int64
	quoted bool
}

// csvProgress is what the readers of a file's pieces have learned for one another.
type csvProgress struct {
	mu       sync.Mutex
	marks    []mark          // by offset; never empty
	sound    int64           // every row that starts before this was read without fault
	finished map[int64]int64 // start to end, of the faultless pieces beyond sound
}

func (p *csvProgress) search(offset int64) (int, bool) {
	return slices.BinarySearchFunc(p.marks, offset, func(m mark, o int64) int { return cmp.Compare(m.offset, o) })
}

func (p *csvProgress) note(offset int64, quoted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i, known := p.search(offset); !known {
		p.marks = slices.Insert(p.marks, i, mark{offset, quoted})
	}
}

// nearest returns the closest mark on either side: parity counts the same both ways.
func (p *csvProgress) nearest(offset int64) mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := p.search(offset)
	if i == len(p.marks) || i > 0 && offset-p.marks[i-1].offset < p.marks[i].offset-offset {
		i--
	}
	return p.marks[i]
}

// before returns the last mark that is not past offset.
func (p *csvProgress) before(offset int64) mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := p.search(offset + 1)
	return p.marks[i-1]
}

func (p *csvProgress) finish(piece Piece) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if piece.Start > p.sound {
		if p.finished == nil {
			p.finished = map[int64]int64{}
		}
		p.finished[piece.Start] = max(p.finished[piece.Start], piece.End)
		return
	}
	for end := piece.End; end > p.sound; {
		p.sound, end = end, p.finished[end]
		delete(p.finished, p.sound)
	}
}

func (p *csvProgress) soundUpTo() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sound
}

// readPiece emits the rows that start in p, and leaves marks on the way.
func (r *csvReader) readPiece(p Piece) (err error) {
	s, progress := r.source, &r.table.progress
	quoted := false
	switch {
	case p.Start <= r.table.start:
		err = s.seek(max(r.table.start, s.origin))
	case r.skip != nil && !r.options.NoQuotes:
		err = r.passRowsBefore(p.Start)
	default:
		if quoted, err = r.quotedAt(p.File, p.Start-1); err == nil {
			err = s.align(func(text []byte) int { return r.firstUnquoted(text, '\n', &quoted) })
		}
	}
	if err != nil {
		return err
	}
	r.prepare()
	if err = r.eachBlock(r.block); err == nil {
		progress.note(s.pos, quoted)
		progress.finish(p)
	}
	return err
}

// eachBlock is source.records, with marks.
func (r *csvReader) eachBlock(parse func(text []byte, limit int) (int, error)) error {
	s := r.source
	marked := s.pos
	return s.records(func(text []byte, limit int) (int, error) {
		if s.pos-marked >= markEvery && s.decoder == nil {
			marked = s.pos
			r.table.progress.note(marked, false)
		}
		return parse(text, limit)
	})
}

// passRowsBefore moves to the first row that does not start before offset, by cutting rows
// from the last mark just as their own piece does.
func (r *csvReader) passRowsBefore(offset int64) error {
	s := r.source
	from := max(r.table.progress.before(offset).offset, s.origin)
	if err := s.seek(from); err != nil {
		return err
	}
	s.stored.file.Expect(from, offset)
	defer func(end int64) { s.end = end }(s.end)
	s.end = max(offset, s.origin+1) // the first piece owns a row that starts at the mark
	return r.eachBlock(func(text []byte, limit int) (int, error) {
		return r.cut(text, limit).end, nil
	})
}

// quotedAt reports whether an offset is inside a quoted cell, by counting the quotes
// between it and the nearest mark.
func (r *csvReader) quotedAt(file *File, offset int64) (bool, error) {
	if r.options.NoQuotes {
		return false, nil
	}
	progress := &r.table.progress
	m := progress.nearest(offset)
	from, to := min(m.offset, offset), max(m.offset, offset)
	quoted := m.quoted
	// An empty piece, so that these bytes do not count as progress.
	err := read(Piece{file, to, to}, r.source.cursor, reuseBlocks, func(s *source) error {
		if err := s.seek(from); err != nil {
			return err
		}
		marked := from
		return s.skim(to, func(text []byte) int {
			if m.offset == from && s.pos-marked >= markEvery {
				marked = s.pos
				progress.note(marked, quoted)
			}
			quoted = quoted != (bytes.Count(text, []byte{'"'})%2 == 1)
			return len(text)
		})
	})
	if err == nil {
		progress.note(offset, quoted)
	}
	return quoted, err
}

// firstUnquoted returns the index of the first LF or stop byte outside quotes, or -1.
// *quoted is the state before text, and becomes the state where the search ended.
func (r *csvReader) firstUnquoted(text []byte, stop byte, quoted *bool) int {
	for i, b := range text {
		switch {
		case b == '"' && !r.options.NoQuotes:
			*quoted = !*quoted
		case (b == '\n' || b == stop) && !*quoted:
			return i
		}
	}
	return -1
}
