package format

import (
	"reflect"
	"strconv"
	"unsafe"
)

// Column emits the cells of one column of a CSV file, for the rows that start in p.
func Column(p Piece, name string, c *Cursor, emit func(string)) error {
	row := reflect.StructOf([]reflect.StructField{
		{Name: "Column", Type: reflect.TypeFor[string](), Tag: reflect.StructTag("csv:" + strconv.Quote(name))},
	})
	return readCSV(p, CSVOptions{}, c, row, nil, func(values unsafe.Pointer, offsets []int64) error {
		for i, cell := range unsafe.Slice((*string)(values), len(offsets)) {
			if c.Stop.Load() {
				return ErrStopped
			}
			c.At.Offset = offsets[i]
			emit(cell)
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
