package format

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// inPath is the column of a field whose value is in a key=value directory.
const inPath = -1

func (r *csvReader) path() string { return r.source.stored.piece.File.Path }

func (r *csvReader) inPath(f *field) bool { return directoryOf(r.path(), f.column()) != "" }

// positions gives the fields of a file with no header their columns. Those that directories
// name get none, unless the first row has a cell for every field.
func (r *csvReader) positions(head []byte) (columns []int, width int) {
	short := slices.ContainsFunc(r.fields, func(f field) bool { return r.inPath(&f) })
	if short {
		for found := range r.rowsOf(head) {
			short = !slices.ContainsFunc(found, func(c candidate) bool { return len(c.cells) == len(r.fields) })
			break
		}
	}
	for i := range r.fields {
		if short && r.inPath(&r.fields[i]) && (width > 0 || i < len(r.fields)-1) {
			columns = append(columns, inPath)
		} else {
			columns, width = append(columns, width), width+1
		}
	}
	return columns, width
}

// readPath finds the values of the fields that have no column.
func (r *csvReader) readPath() (err error) {
	for i, column := range r.table.columns {
		if f := &r.fields[i]; column == inPath {
			if f.fromPath, err = FromPath(r.path(), f.column(), f.decoder.Type()); err != nil {
				return inputError(r.path(), err)
			}
		}
	}
	return nil
}

// readPath makes the values of key=value directories the defaults of their fields. One that
// does not fit is an error only for a line that lacks the key.
func (r *jsonReader) readPath(path string, t reflect.Type) {
	if t.Kind() != reflect.Struct || !strings.Contains(path, "=") {
		return
	}
	type preset struct {
		Member
		value *PathValue
		err   error
	}
	var presets []preset
	for _, m := range Members(t, "json") {
		if value, err := FromPath(path, m.Column(), m.Type); value != nil || err != nil {
			presets = append(presets, preset{m, value, err})
		}
	}
	if presets == nil {
		return
	}
	r.decoder.Preset = func(line string, out unsafe.Pointer) error {
		for i := range presets {
			if p := &presets[i]; p.err == nil {
				p.value.Fill(unsafe.Add(out, p.Offset), 0, 1)
			} else if !strings.Contains(strings.ToLower(line), `"`+strings.ToLower(p.Column())+`"`) {
				return p.err
			}
		}
		return nil
	}
}
