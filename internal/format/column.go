package format

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"unsafe"
)

// Column emits the cells of one column of a CSV file, for the rows that start in p.
func Column(p Piece, name string, c *Cursor, emit func(string)) error {
	return readCells(p, CSVOptions{}, c, []string{name}, func(cells []string) { emit(cells[0]) })
}

// A Header names the columns of a CSV file that have a name.
type Header struct {
	Names  []string
	Wanted []int // the index of each wanted one
}

var errHeaderRead = errors.New("the header has been read")

// Table emits whole rows of a CSV file, for those that start in p. The header is the first row
// that has the wanted columns. begin is given it before the first row, whose slice is reused.
func Table(p Piece, o CSVOptions, wanted []string, c *Cursor, begin func(Header) (emit func(cells []string), _ error)) error {
	row, fed := cellsType(wanted), c.Fed
	err := readCSV(p, o, c, row, nil, func(_ unsafe.Pointer, offsets []int64) error {
		if len(offsets) == 0 {
			return nil
		}
		return errHeaderRead
	})
	if !errors.Is(err, errHeaderRead) {
		return err
	}
	t, err := p.File.csv.table(row, o, false, func() (*table, error) { return nil, errHeaderRead })
	if c.Fed = fed; err != nil {
		return err
	}
	h := Header{Wanted: make([]int, len(wanted))}
	for column, name := range t.names {
		if i := slices.Index(t.columns, column); i >= 0 {
			h.Wanted[i] = len(h.Names)
		}
		if name != "" {
			h.Names = append(h.Names, name)
		}
	}
	for i, column := range t.columns {
		if column == inPath {
			h.Wanted[i], h.Names = len(h.Names), append(h.Names, wanted[i])
		}
	}
	for i, name := range h.Names {
		if slices.Contains(h.Names[:i], name) {
			return errors.New(p.File.Path + ": two columns are named " + strconv.Quote(name))
		}
	}
	emit, err := begin(h)
	if err != nil {
		return err
	}
	o.Separator = rune(t.separator)
	return readCells(p, o, c, h.Names, emit)
}

// cellsType is a struct with a string for each column.
func cellsType(names []string) reflect.Type {
	fields := make([]reflect.StructField, len(names))
	for i, name := range names {
		if name == "-" { // as a tag, that would skip it
			name = " -"
		}
		fields[i] = reflect.StructField{
			Name: "Column" + strconv.Itoa(i+1), Type: reflect.TypeFor[string](), Tag: reflect.StructTag("csv:" + strconv.Quote(name)),
		}
	}
	return reflect.StructOf(fields)
}

func readCells(p Piece, o CSVOptions, c *Cursor, names []string, emit func([]string)) error {
	return readCSV(p, o, c, cellsType(names), nil, func(values unsafe.Pointer, offsets []int64) error {
		cells := unsafe.Slice((*string)(values), len(names)*len(offsets))
		for i, offset := range offsets {
			if c.Stop.Load() {
				return ErrStopped
			}
			c.At.Offset = offset
			emit(cells[i*len(names):][:len(names)])
		}
		return nil
	})
}

// A ColumnError says that a header lacks the columns of some fields.
type ColumnError struct {
	missing string
	Found   string // the first names in the header, quoted
	advice  string
}

func (e *ColumnError) Error() string {
	return "no column for " + e.missing + " among " + e.Found + ": " + e.advice
}
