package format

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
	"github.com/brasa-engine/brasa/internal/format/scan"
)

const noQuotesAdvice = "set CSVOptions.NoQuotes if quotes are ordinary characters in this file"

var (
	errUnclosed   = errors.New("a quoted cell in this row is never closed: " + noQuotesAdvice)
	errBareQuote  = errors.New("a quote inside a cell that does not start with one: quote the cell and double the quote, or " + noQuotesAdvice)
	errAfterQuote = errors.New("text follows a closing quote: double any quote inside a quoted cell, or " + noQuotesAdvice)
)

// csvReader reads one piece.
type csvReader struct {
	options CSVOptions
	row     reflect.Type
	fields  []field
	emit    batchFunc
	skip    Skip
	mem     *scratch
	source  *source
	table   *table

	batch batch // each use overwrites every field

	written []byte // the block, with its quotes still doubled if rows are skipped
}

func (r *csvReader) prepare() {
	r.batch = newBatch(r.row, r.source)
	s := r.source
	place := func(c cell.Span) { s.cursor.At.Offset = s.pos + int64(c.Start) }
	for i := range r.fields {
		d := &r.fields[i].decoder
		d.Style, d.BeforeUser = r.table.style, place
	}
}

// A rowRun is the start of a block: sound rows, and perhaps a bad one after them.
type rowRun struct {
	scan.Cells
	rows []int32 // as regularRows gives them
	bad  *fault
	// The sound rows are text[:sound]. If the bad one is to be skipped, it is text[sound:end].
	sound, end int
}

// cut finds the complete rows that start before text[limit], up to the first that is
// not well formed.
func (r *csvReader) cut(text []byte, limit int) (run rowRun) {
	s, x := r.source, &run.Cells
	*x = r.mem.index.Cells(text, r.table.separator, !r.options.NoQuotes)
	rows, next, regular := r.regularRows(text, x, limit)
	if !regular {
		rows, next, run.bad = r.irregularRows(text, x, limit)
	}
	used := int(x.Ends[next]) + 1
	run.rows, run.sound, run.end = rows, used, used
	length := 0 // of the bad row
	switch {
	case run.bad != nil:
		rest := x.Ends[next+1:]
		length = int(rest[slices.IndexFunc(rest, func(end int32) bool { return text[end] == '\n' })]) + 1 - used
	case x.Fault >= 0 && used < limit:
		run.bad = quoteFault(text, x.Fault, s.pos)
		if column := len(x.Ends) - 1 - next; column < r.table.width {
			run.bad.err = fmt.Errorf("%s: %w", r.describe(column), run.bad.err)
		}
		length = bytes.IndexByte(text[used:], '\n') + 1
	case used == 0 && r.skip != nil && (s.endsWith(text) || tooLong(text)):
		run.bad, length = &fault{s.pos, errUnclosed}, bytes.IndexByte(text, '\n')+1
	}
	if r.skip != nil && length == 0 {
		run.bad = nil // until a longer block holds its end
	} else if r.skip != nil {
		// The rest of the block was indexed in vain, and the next bad row may be near.
		run.end, s.window = used+length, overshoot
	}
	return run
}

// block emits the complete rows that start before text[limit], and returns their length.
// The rows before a fault are emitted first.
func (r *csvReader) block(text []byte, limit int) (int, error) {
	run := r.cut(text, limit)
	if r.written = text; r.skip != nil && run.Escaped {
		r.mem.written = append(r.mem.written[:0], text[:run.end]...)
		r.written = r.mem.written
	}
	for batch := range slices.Chunk(run.rows, r.batch.size) {
		if err := r.decode(text, &run.Cells, batch); err != nil {
			return 0, err
		}
	}
	if run.bad != nil {
		return run.end, r.reject(run.bad, run.sound, run.end)
	}
	return run.end, nil
}

// reject skips the row in [start, end) of the block, or else returns its fault.
func (r *csvReader) reject(f *fault, start, end int) error {
	if r.skip == nil || cell.Ambiguous(f.err) {
		return f
	}
	c := r.source.cursor
	c.At.Offset = f.offset
	row := bytes.TrimSuffix(r.written[start:end-1], []byte{'\r'})
	r.skip(BadRow{Place{r.source.stored.piece.File, r.source.pos + int64(start)}, view(row), f.err})
	return nil
}

// regularRows lists the rows of a block in which each has the right width and none is
// empty. A row is given as the index in x.Ends of the delimiter before it, and so is next,
// the row after the last.
func (r *csvReader) regularRows(text []byte, x *scan.Cells, limit int) (rows []int32, next int, ok bool) {
	ends, width, separator := x.Ends, r.table.width, r.table.separator
	r.mem.rows = slices.Grow(r.mem.rows[:0], x.Newlines)
	rows = r.mem.rows[:x.Newlines]
	if len(rows)*width >= len(ends) {
		return nil, 0, false
	}
	// If every newline of the block is where it should be, none is anywhere else.
	start := int32(0)
	for i := range rows {
		rows[i] = int32(next)
		next += width
		end := ends[next]
		if first := text[start]; text[end] != '\n' || (first <= ' ' || first == separator) && r.table.skips(text[start:end]) {
			return nil, 0, false
		}
		start = end + 1
	}
	for len(rows) > 0 && int(ends[next-width])+1 >= limit {
		rows, next = rows[:len(rows)-1], next-width
	}
	return rows, next, true
}

// irregularRows is regularRows for any block. It stops at a row of the wrong width.
func (r *csvReader) irregularRows(text []byte, x *scan.Cells, limit int) (rows []int32, next int, bad *fault) {
	rows = r.mem.rows[:0]
	for i := 1; i < len(x.Ends); i++ {
		start, end := x.Ends[next]+1, x.Ends[i]
		if int(start) >= limit {
			break
		}
		if text[end] != '\n' {
			continue
		}
		if row := text[start:end]; !r.table.skips(row) {
			if i-next != r.table.width {
				return rows, next, &fault{r.source.pos + int64(start), r.wrongWidth(row, i-next)}
			}
			rows = append(rows, int32(next))
		}
		next = i
	}
	return rows, next, nil
}

func isBlank(row []byte, separator byte) bool {
	for _, b := range row {
		if b != separator && b != ' ' && b != '\t' && b != '\r' {
			return false
		}
	}
	return true
}

// decode converts rows, and emits or rejects each in order.
func (r *csvReader) decode(text []byte, x *scan.Cells, rows []int32) error {
	var faults []*fault // the first of each row; nil while there is none
	base := r.source.pos
	for i := range r.fields {
		f, column := &r.fields[i], r.table.columns[i]
		if column == inPath {
			f.fromPath.Fill(unsafe.Add(r.batch.values, f.offset), r.row.Size(), len(rows))
			continue
		}
		cells := r.cells(text, x, rows, column)
		for done := 0; done < len(cells); done++ {
			n, err := f.decoder.Decode(text, cells[done:], unsafe.Add(r.batch.at(done), f.offset), r.row.Size())
			if done += n; err == nil {
				break
			}
			if faults == nil {
				faults = make([]*fault, len(rows))
			}
			if c := cells[done]; faults[done] == nil {
				shown := excerpt(view(text[c.Start:c.End]))
				faults[done] = &fault{base + int64(c.Start), fmt.Errorf("%s: cannot read %s: %w", r.describe(column), shown, err)}
			}
		}
		if r.table.dialect.exact && x.Quoted {
			f.decoder.KeepEmpty(text, cells, unsafe.Add(r.batch.values, f.offset), r.row.Size())
		}
	}
	offsets, ends := r.mem.offsets[:len(rows)], x.Ends
	for i, row := range rows {
		offsets[i] = base + int64(ends[row]) + 1
	}
	from := 0
	for i, f := range faults {
		if f == nil {
			continue
		}
		if err := r.emit(r.batch.at(from), offsets[from:i]); err != nil {
			return err
		}
		if err := r.reject(f, int(ends[rows[i]])+1, int(ends[int(rows[i])+r.table.width])+1); err != nil {
			return err
		}
		if from = i + 1; from == len(rows) {
			return nil
		}
	}
	return r.emit(r.batch.at(from), offsets[from:])
}

// cells returns the contents of one column. Undoing doubled quotes changes text, which
// is safe because no cell is read twice and none of this batch has been emitted.
func (r *csvReader) cells(text []byte, x *scan.Cells, rows []int32, column int) []cell.Span {
	cells, ends := r.mem.cells[:len(rows)], x.Ends[column:]
	for i, row := range rows {
		cells[i] = cell.Span{Start: ends[row] + 1, End: ends[row+1]}
	}
	if x.Returns && column == r.table.width-1 {
		dropReturns(text, cells)
	}
	if x.Quoted {
		unquote(text, cells, x.Escaped)
	}
	if r.table.dialect.guarded && x.Quoted {
		r.table.dialect.unguard(text, cells)
	}
	if r.options.TrimSpace || r.table.trim {
		for i, c := range cells {
			rest := bytes.TrimLeftFunc(text[c.Start:c.End], unicode.IsSpace)
			start := c.End - int32(len(rest))
			cells[i] = cell.Span{Start: start, End: start + int32(len(bytes.TrimSpace(rest)))}
		}
	}
	return cells
}

// dropReturns takes the CR of a CRLF off the cells that end rows.
func dropReturns(text []byte, cells []cell.Span) {
	for i, c := range cells {
		if c.End > c.Start && text[c.End-1] == '\r' {
			cells[i].End--
		}
	}
}

// unquote takes the quotes off the cells that have them.
func unquote(text []byte, cells []cell.Span, escaped bool) {
	for i, c := range cells {
		if text[c.Start] != '"' {
			continue
		}
		if c = (cell.Span{Start: c.Start + 1, End: c.End - 1}); escaped {
			c = unescape(text, c)
		}
		cells[i] = c
	}
}

// unescape halves the quotes of what a quoted cell holds in place.
func unescape(text []byte, c cell.Span) cell.Span {
	content := text[c.Start:c.End]
	n := bytes.IndexByte(content, '"')
	if n < 0 {
		return c
	}
	for i := n; i < len(content); i++ {
		content[n] = content[i]
		n++
		if content[i] == '"' {
			i++
		}
	}
	return cell.Span{Start: c.Start, End: c.Start + int32(n)}
}

// quoteFault explains scan.Cells.Fault for a text that starts at base.
func quoteFault(text []byte, at int, base int64) *fault {
	err := errAfterQuote
	switch {
	case text[at-1] == '\r' && at >= 2 && text[at-2] == '"':
		err = errCROnly
	case text[at] == '"':
		err = errBareQuote
	}
	from := max(at-20, bytes.LastIndexByte(text[:at], '\n')+1)
	return &fault{base + int64(at), fmt.Errorf("at %q: %w", text[from:at+1], err)}
}

func (r *csvReader) wrongWidth(row []byte, cells int) error {
	want := "the header has"
	if r.options.NoHeader {
		want = "the fields of " + r.row.String() + " take"
	}
	advice := ""
	if cells > r.table.width {
		advice = ": quote the cells that hold the separator, or set CSVOptions.Separator"
	}
	return fmt.Errorf("wrong number of cells in %s: %d separated by %q, but %s %d%s",
		excerpt(view(row)), cells, r.table.separator, want, r.table.width, advice)
}

func (r *csvReader) describe(column int) string {
	if r.options.NoHeader {
		return fmt.Sprintf("column %d (%s)", column+1, r.fields[slices.Index(r.table.columns, column)].name)
	}
	return "column " + excerpt(r.table.names[column])
}

// excerpt quotes the start of s.
func excerpt(s string) string {
	n := 80
	if len(s) <= n {
		return strconv.Quote(s)
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return strconv.Quote(s[:n]) + "..."
}
