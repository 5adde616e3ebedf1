package format

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// field is a place in a row's value that one column fills.
type field struct {
	name    string // in Go
	tag     string // the column's name, if a tag gives it
	key     string // the folded name that a header must match
	offset  uintptr
	decoder cell.Decoder

	fromPath *PathValue // if the file has no column for it
}

// fieldsOf lists the fields of t in order.
func fieldsOf(t reflect.Type, o CSVOptions) ([]field, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	w := fieldWalker{noHeader: o.NoHeader}
	var err error
	switch _, single := cell.NewDecoder(t); {
	case t.Kind() == reflect.Struct && (!single || !o.NoHeader || hasExportedField(t)):
		err = w.members(t, 0)
	case o.NoHeader:
		err = w.value(t, field{name: "value"})
	default:
		err = errors.New("it is not a struct, so it has no names to match a header: use a struct, or set CSVOptions.NoHeader")
	}
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read CSV into %v: %w", t, err)
	}
	return w.fields, nil
}

func hasExportedField(t reflect.Type) bool {
	for i := range t.NumField() {
		if t.Field(i).IsExported() {
			return true
		}
	}
	return false
}

type fieldWalker struct {
	noHeader bool
	fields   []field
}

func (w *fieldWalker) members(t reflect.Type, offset uintptr) error {
	for i := range t.NumField() {
		m := t.Field(i)
		tag := strings.TrimSuffix(m.Tag.Get("csv"), ",omitempty")
		_, single := cell.NewDecoder(m.Type)
		var err error
		switch {
		case tag == "-":
		case m.Anonymous && m.Type.Kind() == reflect.Struct && !single:
			err = w.members(m.Type, offset+m.Offset)
		case m.IsExported(), m.Anonymous && m.Type.Kind() == reflect.Pointer:
			err = w.value(m.Type, field{name: m.Name, tag: tag, offset: offset + m.Offset})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *fieldWalker) value(t reflect.Type, f field) error {
	var ok bool
	if f.decoder, ok = cell.NewDecoder(t); ok {
		f.key = fold(f.column())
		w.fields = append(w.fields, f)
		return nil
	}
	if t.Kind() != reflect.Array {
		return fmt.Errorf("field %s has type %v, which a cell cannot hold: "+
			"give the type an UnmarshalText method, or skip the field with the tag `csv:\"-\"`", f.name, t)
	}
	if !w.noHeader {
		return fmt.Errorf("field %s is an array, which needs CSVOptions.NoHeader", f.name)
	}
	for i := range t.Len() {
		element := field{name: f.name + "[" + strconv.Itoa(i) + "]", offset: f.offset + uintptr(i)*t.Elem().Size()}
		if err := w.value(t.Elem(), element); err != nil {
			return err
		}
	}
	return nil
}

func (w *fieldWalker) check() error {
	if len(w.fields) == 0 {
		return errors.New("it has no exported fields")
	}
	if w.noHeader {
		return nil
	}
	for i := range w.fields {
		for j := range i {
			a, b := &w.fields[j], &w.fields[i]
			if a.key == b.key && (a.tag == "" || b.tag == "" || a.tag == b.tag) {
				return fmt.Errorf("fields %s and %s match the same column: give each a `csv:\"name\"` tag of its own", a.name, b.name)
			}
		}
	}
	return nil
}

// column returns the name of the column that f wants.
func (f *field) column() string {
	if f.tag != "" {
		return f.tag
	}
	return f.name
}

// fold drops from a name what matching ignores.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
