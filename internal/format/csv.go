package format

import "errors"

// CSVOptions says how to read CSV files. The zero value works everything out.
type CSVOptions struct {
	Separator  rune
	NoHeader   bool
	DateLayout string
}

type csvMemo struct{}

// CheckCSV reports whether rows can be read into T with these options.
func CheckCSV[T any](o CSVOptions) error { return errors.ErrUnsupported }

// CSV emits the rows that start in p.
func CSV[T any](p Piece, o CSVOptions, c *Cursor, emit func(T)) error { return errors.ErrUnsupported }
