package format

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

const (
	maxTitleLines = 100
	firstHead     = 4 << 10
	maxHead       = 1 << 20
	styleBytes    = 32 << 10 // searched for decimal commas
)

// table is what the start of a file says about reading it into one type. It depends on
// the file alone, so all pieces agree. Only progress changes once it is built.
type table struct {
	separator byte
	width     int      // cells in a row
	names     []string // of the columns; nil without a header
	columns   []int    // for each field; inPath if a directory has its value
	dialect   dialect
	trim      bool // white space around strings is padding
	style     cell.Style
	start     int64 // just after the header; 0 without one

	progress csvProgress
}

// candidate is a line of the head, read as a row with one separator.
type candidate struct {
	separator  byte
	start, end int // in the head
	cells      []string
	padded     bool   // a space follows every separator
	err        *fault // why it is not a row
}

// readHeader builds the table, looking at more of the file only while it must. A chooser
// returns no table if more text could change its answer.
func (r *csvReader) readHeader() (*table, error) {
	s := r.source
	choose := r.byNames
	if r.options.NoHeader {
		choose = r.byPosition
	}
	for n := firstHead; ; n *= 16 {
		head, err := s.peek(n)
		if err != nil {
			return nil, err
		}
		if r.startsWithCRLine(head) {
			return nil, errReturns
		}
		t, err := choose(head)
		switch {
		case t == nil && !s.endsWith(head) && n < maxHead:
			continue
		case err != nil:
			return nil, err
		case t == nil && !s.endsWith(head):
			return nil, &fault{s.pos, errors.New("no complete row in the first 1 MiB of the file: without a header, set CSVOptions.Separator")}
		case t == nil: // the file has only empty rows
			t = &table{separator: ',', width: 1, start: s.pos + int64(len(head))}
		}
		t.progress.note(t.start, false)
		return t, r.learnStyle(t)
	}
}

// startsWithCRLine reports whether the first line end outside quotes is a lone CR.
func (r *csvReader) startsWithCRLine(head []byte) bool {
	quoted := false
	at := r.firstUnquoted(head, '\r', &quoted)
	return at >= 0 && at+1 < len(head) && head[at] == '\r' && head[at+1] != '\n'
}

// separators returns the ones to try, the likeliest first.
func (r *csvReader) separators() string {
	if r.options.Separator != 0 {
		return string(r.options.Separator)
	}
	return ",;\t|"
}

// rowsOf yields the candidates of each line that is not empty. Every line is tried as
// the start of a row, so a stray quote in a title does not hide the header.
func (r *csvReader) rowsOf(head []byte) iter.Seq[[]candidate] {
	return func(yield func([]candidate) bool) {
		start := 0
		for line := range bytes.Lines(head) {
			empty := slices.ContainsFunc([]byte(r.separators()), func(separator byte) bool {
				return isBlank(bytes.TrimSuffix(line, []byte{'\n'}), separator)
			})
			if !empty {
				if found := r.candidates(head, start); !yield(found) {
					return
				}
			}
			start += len(line)
		}
	}
}

// candidates reads the row at head[start:] with each separator, unless head cuts it off.
func (r *csvReader) candidates(head []byte, start int) (found []candidate) {
	text := head[start:]
	for _, separator := range []byte(r.separators()) {
		x := r.mem.index.Cells(text, separator, !r.options.NoQuotes)
		c := candidate{separator: separator, start: start}
		switch n := slices.IndexFunc(x.Ends[1:], func(end int32) bool { return text[end] == '\n' }) + 1; {
		case n > 0:
			c.end = start + int(x.Ends[n]) + 1
			c.padded = n > 1 && !slices.ContainsFunc(x.Ends[1:n], func(at int32) bool { return text[at+1] != ' ' })
			row := bytes.Clone(text[:x.Ends[n]+1])
			spans := make([]cell.Span, n)
			for i := range spans {
				spans[i] = cell.Span{Start: x.Ends[i] + 1, End: x.Ends[i+1]}
			}
			if dropReturns(row, spans[n-1:]); x.Quoted {
				unquote(row, spans, x.Escaped)
			}
			for _, span := range spans {
				c.cells = append(c.cells, strings.TrimSpace(view(row[span.Start:span.End])))
			}
		case x.Fault >= 0:
			c.err = quoteFault(text, x.Fault, r.source.pos+int64(start))
		case r.source.endsWith(head):
			c.err = &fault{r.source.pos + int64(start), errUnclosed}
		default:
			continue
		}
		found = append(found, c)
	}
	return found
}

// byNames finds the first row that names every field. Failing that, it returns no table,
// and an error about the row that came closest.
func (r *csvReader) byNames(head []byte) (*table, error) {
	var closest error
	mostNames, mostCells := -1, 0
	tried := 0
	needless := !slices.ContainsFunc(r.fields, func(f field) bool { return !r.inPath(&f) })
	for found := range r.rowsOf(head) {
		if needless { // directories name every field, so any separator would match
			slices.SortStableFunc(found, func(a, b candidate) int { return len(b.cells) - len(a.cells) })
		}
		for _, c := range found {
			columns, missing, err := r.match(c.cells)
			at := r.source.pos + int64(c.start)
			if len(missing) == 0 && c.err == nil {
				t := &table{
					separator: c.separator, width: len(c.cells), names: c.cells, columns: columns,
					trim: c.padded, start: r.source.pos + int64(c.end), dialect: dialectOf(head[c.start:c.end], c.cells, c.separator),
				}
				if err != nil {
					return t, &fault{at, err}
				}
				return t, nil
			}
			// Among equals, the first line's widest reading says most.
			if n := len(r.fields) - len(missing); n > mostNames || n == mostNames && tried == 0 && len(c.cells) > mostCells {
				mostNames, mostCells, closest = n, len(c.cells), &fault{at, missingColumns(missing, c.cells, n)}
				if c.err != nil {
					closest = c.err
				}
			}
		}
		if tried++; tried > maxTitleLines {
			break
		}
	}
	return nil, closest
}

// match returns the column of each field, or the names that are missing. A tag that is
// spelled exactly as a column takes no other.
func (r *csvReader) match(names []string) (columns []int, missing []string, err error) {
	byKey := make(map[string][]int, len(names))
	for i, name := range names {
		key := fold(name)
		byKey[key] = append(byKey[key], i)
	}
	for i := range r.fields {
		f := &r.fields[i]
		hits := byKey[f.key]
		if f.tag != "" && slices.Contains(names, f.tag) {
			hits = slices.DeleteFunc(slices.Clone(hits), func(c int) bool { return names[c] != f.tag })
		}
		switch {
		case len(hits) == 0 && r.inPath(f):
			columns = append(columns, inPath)
			continue
		case len(hits) == 0:
			missing = append(missing, f.column())
			continue
		case len(hits) > 1:
			err = fmt.Errorf("columns %d (%q) and %d (%q) both match field %s: rename one, or give the field a `csv:\"name\"` tag that spells one exactly",
				hits[0]+1, names[hits[0]], hits[1]+1, names[hits[1]], f.name)
		case slices.Contains(columns, hits[0]):
			err = fmt.Errorf("column %q matches field %s and another", names[hits[0]], f.name)
		}
		columns = append(columns, hits[0])
	}
	return columns, missing, err
}

func missingColumns(missing, names []string, matched int) error {
	advice := "rename the field, or name its column with a `csv:\"name\"` tag"
	if matched == 0 {
		advice += "; set CSVOptions.NoHeader if there is no header, or CSVOptions.Separator if the cells are cut wrongly"
	}
	if slices.ContainsFunc(names, func(name string) bool { return !utf8.ValidString(name) || strings.Contains(name, "\x00") }) {
		advice = "the file is not UTF-8, so set CSVOptions.Encoding"
	}
	shown := make([]string, 0, len(names))
	for _, name := range names[:min(len(names), 30)] {
		shown = append(shown, excerpt(name))
	}
	if len(shown) < len(names) {
		shown = append(shown, "...")
	}
	return &ColumnError{strings.Join(missing, ", "), strings.Join(shown, ", "), advice}
}

// byPosition picks the separator that gives the first row a cell for each field. With
// one separator to choose from, the rows themselves report what is wrong.
func (r *csvReader) byPosition(head []byte) (*table, error) {
	t := &table{separator: r.separators()[0]}
	t.columns, t.width = r.positions(head)
	if r.options.Separator != 0 {
		return t, nil
	}
	for found := range r.rowsOf(head) {
		if len(found) == 0 {
			break
		}
		at := r.source.pos + int64(found[0].start)
		fits := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return len(c.cells) != t.width })
		switch {
		case len(fits) == 0 && found[0].err != nil:
			return nil, found[0].err
		case len(fits) == 0:
			return nil, &fault{at, fmt.Errorf("no comma, semicolon, tab or bar cuts the row into %d cells, "+
				"one for each field: check the fields, or set CSVOptions.Separator", t.width)}
		case len(fits) > 1 && t.width > 1:
			return t, &fault{at, fmt.Errorf("the separator could be %q or %q: set CSVOptions.Separator", fits[0].separator, fits[1].separator)}
		}
		t.separator = fits[0].separator
		return t, nil
	}
	return nil, nil
}

// learnStyle looks for decimal commas in the first rows.
func (r *csvReader) learnStyle(t *table) error {
	o := r.options
	t.style = cell.Style{Decimal: byte(o.Decimal), CommaSeparates: t.separator == ',', DateLayout: o.DateLayout}
	if t.style.CommaSeparates || o.Decimal != 0 {
		return nil
	}
	numeric := make([]bool, t.width)
	for i, column := range t.columns {
		if column != inPath {
			numeric[column] = r.fields[i].decoder.Numeric()
		}
	}
	skip := int(max(t.start-r.source.pos, 0))
	head, err := r.source.peek(skip + styleBytes)
	if err != nil || bytes.IndexByte(head[skip:], ',') < 0 {
		return err
	}
	text, column := head[skip:], 0
	ends := r.mem.index.Cells(text, t.separator, !o.NoQuotes).Ends
	for i, end := range ends[1:] {
		if column < t.width && numeric[column] && cell.HasDecimalComma(view(text[ends[i]+1:end])) {
			t.style.CommaSeen = true
			break
		}
		if column++; text[end] == '\n' {
			column = 0
		}
	}
	return nil
}
