package format

import (
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
)

// CSVOptions says how to read CSV files. The zero value suits most: it finds the header
// and the separator of each file from the names of the struct's fields, and reports what
// is ambiguous in an error that names the option to set.
type CSVOptions struct {
	// Separator is the ASCII character between cells. Zero picks comma, semicolon, tab
	// or bar, for each file.
	Separator rune

	// NoHeader says that files have no header. Columns then go to the fields in order,
	// and an array takes as many columns as it has elements.
	NoHeader bool

	// NoQuotes makes the double quote an ordinary character, as in many tab-separated
	// files. A cell can then hold neither the separator nor a line break.
	NoQuotes bool

	// TrimSpace removes the white space around strings. Without it that is done only in
	// a file whose header has a space after every separator. Other values are always
	// trimmed.
	TrimSpace bool

	// Decimal is the decimal mark, '.' or ','; the other one may then group thousands.
	// Zero accepts a point, and also a comma where that is not the separator, but
	// refuses 1,234.
	Decimal rune

	// DateLayout is the layout of time.Time cells, as for time.Parse. Empty accepts the
	// usual spellings, but refuses 03/04/2026. A time without a zone is in UTC.
	DateLayout string

	// Encoding is that of files which have no byte-order mark, such as charmap.Windows1252
	// from golang.org/x/text/encoding/charmap. Nil means UTF-8.
	Encoding encoding.Encoding
}

func (o CSVOptions) check() error {
	if s := o.Separator; s < 0 || s >= utf8.RuneSelf || s == '"' || s == '\r' || s == '\n' {
		return fmt.Errorf("CSVOptions.Separator %q must be an ASCII character other than a quote or a line end", s)
	}
	if o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',' {
		return fmt.Errorf("CSVOptions.Decimal %q must be '.' or ','", o.Decimal)
	}
	return nil
}

// CheckCSV reports why rows cannot be read into T with these options, or nil.
func CheckCSV[T any](o CSVOptions) error {
	_, err := fieldsOf(reflect.TypeFor[T](), o)
	return err
}

// CSV emits the rows that start in p.
func CSV[T any](p Piece, o CSVOptions, c *Cursor, emit func(T)) error {
	return CSVOrSkip(p, o, c, nil, emit)
}

// CSVOrSkip is [CSV], except that bad rows go to skip. A row with a misplaced quote is taken
// to end with its first line. An ambiguous cell is still an error.
func CSVOrSkip[T any](p Piece, o CSVOptions, c *Cursor, skip Skip, emit func(T)) error {
	return readCSV(p, o, c, reflect.TypeFor[T](), skip, unbatched(c, emit))
}

func readCSV(p Piece, o CSVOptions, c *Cursor, t reflect.Type, skip Skip, emit batchFunc) error {
	fields, err := fieldsOf(t, o)
	if err != nil {
		return err
	}
	r := &csvReader{options: o, row: t, fields: fields, mem: borrowScratch(), emit: emit, skip: skip}
	defer r.mem.release()
	use := reuseBlocks
	for i := range fields {
		if fields[i].decoder.Borrows() {
			use = keepBlocks
		}
	}
	return read(p, c, use, func(s *source) error {
		r.source = s
		if r.table, err = p.File.csv.table(t, o, skip != nil, r.readHeader); err != nil {
			return err
		}
		if s.returns != p.File.returns.Load() { // the table is of a text that s is not
			return errReturns
		}
		if err := r.readPath(); err != nil {
			return err
		}
		err := r.readPiece(p)
		if _, ok := errors.AsType[*fault](err); ok && skip == nil {
			if earlier := r.faultBefore(p); earlier != nil {
				return earlier
			}
		}
		return err
	})
}

// faultBefore reads whatever precedes p and has not been read yet, and returns its first
// fault. One stray quote there turns the cells of p inside out, so a fault in p counts
// only once everything before it is sound.
func (r *csvReader) faultBefore(p Piece) error {
	from := r.table.progress.soundUpTo()
	if from >= p.Start {
		return nil
	}
	c := r.source.cursor
	defer func(fed int64) { c.Fed = fed }(c.Fed)
	return readCSV(Piece{p.File, from, p.Start}, r.options, c, r.row, nil, func(unsafe.Pointer, []int64) error { return nil })
}
