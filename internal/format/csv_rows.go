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

// A batch is decoded a column at a time, so its text and values should stay in the
// first-level cache.
const (
	minBatch   = 16
	maxBatch   = 256
	batchBytes = 12 << 10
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
	mem     *scratch
	source  *source
	table   *table

	values unsafe.Pointer // an array of batch rows; each batch overwrites every field
	batch  int
}

func (r *csvReader) prepare(p Piece) {
	r.batch = max(minBatch, min(maxBatch, batchBytes/int(max(r.row.Size(), 1))))
	if r.source.decoder == nil {
		r.batch = int(min(int64(r.batch), (p.End-p.Start)/8+1))
	}
	r.values = reflect.MakeSlice(reflect.SliceOf(r.row), r.batch, r.batch).UnsafePointer()
	s := r.source
	place := func(c cell.Span) { s.cursor.At.Offset = s.pos + int64(c.Start) }
	for i := range r.fields {
		d := &r.fields[i].decoder
		d.Style, d.BeforeUser = r.table.style, place
	}
}

// block emits the complete rows that start before text[limit], and returns their length.
// The rows before a fault are emitted first.
func (r *csvReader) block(text []byte, limit int) (int, error) {
	x := r.mem.index.Cells(text, r.table.separator, !r.options.NoQuotes)
	rows, next, regular := r.regularRows(text, &x, limit)
	var bad *fault
	if !regular {
		rows, next, bad = r.irregularRows(text, &x, limit)
	}
	used := int(x.Ends[next]) + 1
	if bad == nil && x.Fault >= 0 && used < limit {
		bad = quoteFault(text, x.Fault, r.source.pos)
		if column := len(x.Ends) - 1 - next; column < r.table.width {
			bad.err = fmt.Errorf("%s: %w", r.describe(column), bad.err)
		}
	}
	for batch := range slices.Chunk(rows, r.batch) {
		if err := r.decode(text, &x, batch); err != nil {
			return 0, err
		}
	}
	if bad != nil {
		return 0, bad
	}
	return used, nil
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
		if first := text[start]; text[end] != '\n' || (first <= ' ' || first == separator) && isBlank(text[start:end], separator) {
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
		if row := text[start:end]; !isBlank(row, r.table.separator) {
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

// decode converts rows and emits them. A bad cell shortens the batch for the columns
// after it, so the error that remains is in the earliest row.
func (r *csvReader) decode(text []byte, x *scan.Cells, rows []int32) error {
	var bad error
	base := r.source.pos
	for i := range r.fields {
		f, column := &r.fields[i], r.table.columns[i]
		cells := r.cells(text, x, rows, column)
		if n, err := f.decoder.Decode(text, cells, unsafe.Add(r.values, f.offset), r.row.Size()); err != nil {
			rows = rows[:n]
			shown := excerpt(view(text[cells[n].Start:cells[n].End]))
			bad = &fault{base + int64(cells[n].Start), fmt.Errorf("%s: cannot read %s: %w", r.describe(column), shown, err)}
		}
	}
	offsets, ends := r.mem.offsets[:len(rows)], x.Ends
	for i, row := range rows {
		offsets[i] = base + int64(ends[row]) + 1
	}
	if err := r.emit(r.values, offsets); err != nil {
		return err
	}
	return bad
}

// cells returns the contents of one column. Undoing doubled quotes changes text, which
// is safe because no cell is read twice and none of this batch has been emitted.
func (r *csvReader) cells(text []byte, x *scan.Cells, rows []int32, column int) []cell.Span {
	cells, ends := r.mem.cells[:len(rows)], x.Ends[column:]
	if quoted := x.Quoted; quoted || x.Returns && column == r.table.width-1 {
		for i, row := range rows {
			cells[i] = unwrap(text, cell.Span{Start: ends[row] + 1, End: ends[row+1]}, quoted)
		}
	} else {
		for i, row := range rows {
			cells[i] = cell.Span{Start: ends[row] + 1, End: ends[row+1]}
		}
	}
	if x.Escaped {
		for i, c := range cells {
			cells[i] = unescape(text, c)
		}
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

// unwrap takes off a cell the CR of a CRLF, and its quotes if the block has any.
func unwrap(text []byte, c cell.Span, quoted bool) cell.Span {
	if c.End > c.Start && text[c.End-1] == '\r' && text[c.End] == '\n' {
		c.End--
	}
	if quoted && text[c.Start] == '"' {
		c.Start++
		c.End--
	}
	return c
}

// unescape halves the quotes of an unwrapped cell in place.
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
		return fmt.Sprintf("column %d (%s)", column+1, r.fields[column].name)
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
