package format

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// CSVWriteOptions says how to write CSV files.
type CSVWriteOptions struct {
	// Separator is the ASCII character between cells. Zero is a comma, and '\t' gives TSV.
	Separator rune

	// Verbatim writes every text as it is, for programs rather than spreadsheets, which would
	// run a cell such as =1+1. A pointer to an empty string then reads back as nil.
	Verbatim bool

	// NoHeader leaves out the header, and allows the types that CSVOptions.NoHeader does.
	// It needs Verbatim if a field holds text.
	NoHeader bool
}

// An AppendFunc appends the row that it is bound to.
type AppendFunc func([]byte) ([]byte, error)

type csvWriter struct {
	dialect
	separator byte
	row       unsafe.Pointer
	columns   []csvColumn
}

type csvColumn struct {
	cell.Encoder
	name   string
	offset uintptr
}

// BindCSV returns a file's header, and a function that appends the line of what row points to.
// omit names fields that get no column.
func BindCSV(row any, o CSVWriteOptions, omit []string) (header []byte, line AppendFunc, err error) {
	v := reflect.ValueOf(row)
	w := &csvWriter{separator: byte(cmp.Or(o.Separator, ',')), row: v.UnsafePointer()}
	if header, err = w.bind(v.Type().Elem(), o, omit); err != nil {
		return nil, nil, fmt.Errorf("cannot write %v as CSV: %w", v.Type().Elem(), err)
	}
	return header, w.line, nil
}

func (w *csvWriter) bind(t reflect.Type, o CSVWriteOptions, omit []string) ([]byte, error) {
	if o.Separator != 0 && !strings.ContainsRune(",;\t| !#$%&*/<>?\\^`~\x01\x1f", o.Separator) {
		return nil, fmt.Errorf("the separator %q could be part of a number, a time or a quoted cell", o.Separator)
	}
	fields, err := fieldsOf(t, CSVOptions{NoHeader: o.NoHeader})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	var names []string
	text := false
	for _, f := range fields {
		if name, _, _ := strings.Cut(f.name, "["); slices.Contains(omit, name) {
			continue
		}
		e, err := f.decoder.Encoder()
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.name, err)
		}
		w.columns, names, text = append(w.columns, csvColumn{e, f.name, f.offset}), append(names, strings.TrimSpace(f.column())), text || e.Text
	}
	var header []byte
	if !o.NoHeader {
		header, w.dialect = headerOf(names, w.separator, !o.Verbatim)
		header = append(header, '\n')
	}
	if text && !w.guarded && !o.Verbatim {
		return nil, errors.New("guarding text against spreadsheets takes a header with a name that needs no quotes: " +
			"to do without, set CSVWriteOptions.Verbatim")
	}
	return header, nil
}

func (w *csvWriter) line(b []byte) (_ []byte, err error) {
	begin := len(b)
	for i := range w.columns {
		c := &w.columns[i]
		p := unsafe.Add(w.row, c.offset)
		if c.Optional {
			p = *(*unsafe.Pointer)(p)
		}
		if p != nil {
			start := len(b)
			if b, err = c.Append(b, p); err == nil && c.Text {
				b, err = w.finishText(b, start, c)
			}
			if err != nil {
				return b[:begin], fmt.Errorf("field %s: %w", c.name, err)
			}
		}
		b = append(b, w.separator)
	}
	if len(b)-begin == len(w.columns) && !w.exact { // it would be skipped as a blank row
		b = slices.Insert(b, begin, '"', '"')
	}
	b[len(b)-1] = '\n'
	return b, nil
}

// finishText guards and quotes b[start:].
func (w *csvWriter) finishText(b []byte, start int, c *csvColumn) ([]byte, error) {
	switch text := b[start:]; {
	case len(text) == 0 && c.Optional && w.guarded && (!w.exact || !c.String):
		return b, errors.New("an empty text would be read back as nil: make it nil, or set CSVWriteOptions.Verbatim")
	case w.guarded && w.guard(text) != "":
		return quote(slices.Insert(b, start, []byte(w.guard(text))...), start), nil
	case needsQuotes(text, w.separator):
		return quote(b, start), nil
	}
	return b, nil
}
