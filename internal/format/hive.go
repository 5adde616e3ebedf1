package format

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// hiveNull is how Hive spells a missing value in a directory's name.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// A PathValue is the value that a key=value directory gives a field, for one goroutine.
type PathValue struct {
	value   reflect.Value
	decoder cell.Decoder
	text    []byte // the cell, with the room around it that a decoder needs
}

// FromPath returns the value of a column from the innermost directory of path that has the
// column's name for its key. It returns nil if there is none, or if a cell cannot hold a t.
func FromPath(path, column string, t reflect.Type) (*PathValue, error) {
	name := directoryOf(path, column)
	decoder, ok := cell.NewDecoder(t)
	if name == "" || !ok {
		return nil, nil
	}
	p := &PathValue{value: reflect.New(t).Elem(), decoder: decoder}
	_, value, _ := strings.Cut(name, "=")
	if value == "" && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.String && !IsText(t.Elem()) {
		p.value.Set(reflect.New(t.Elem()))
	} else if err := p.parse(value); err != nil {
		return nil, fmt.Errorf("directory %s: cannot read the value into %v: %w", name, t, err)
	}
	return p, nil
}

func directoryOf(path, column string) string {
	if !strings.Contains(path, "=") {
		return ""
	}
	names := strings.Split(filepath.ToSlash(path), "/")
	for _, name := range slices.Backward(names[:len(names)-1]) {
		if key, _, found := strings.Cut(name, "="); found && fold(unescapeName(key)) == fold(column) {
			return name
		}
	}
	return ""
}

func (p *PathValue) parse(value string) error {
	t := p.value.Type()
	pointer := t.Kind() == reflect.Pointer
	if pointer {
		t = t.Elem()
	}
	isString := t.Kind() == reflect.String
	switch null := value == hiveNull || value == "NULL" && !isString && !IsText(t); {
	case null && !pointer && !isString && !IsText(t):
		return errors.New("it is null: make the field a pointer to read that as nil")
	case null:
		value = ""
	}
	p.decoder.Style.Decimal = '.'
	p.text = append(append(make([]byte, cell.Lead, cell.Lead+len(value)+1+cell.Tail), unescapeName(value)...), '\n')[cell.Lead:]
	return p.decode(p.value.Addr().UnsafePointer())
}

func (p *PathValue) decode(out unsafe.Pointer) error {
	_, err := p.decoder.Decode(p.text, []cell.Span{{End: int32(len(p.text) - 1)}}, out, 0)
	return err
}

// Fill stores the value at out + i*stride for each i below n. The copies share nothing that
// can be changed.
func (p *PathValue) Fill(out unsafe.Pointer, stride uintptr, n int) {
	t := p.value.Type()
	switch pointer := t.Kind() == reflect.Pointer; {
	case IsText(t) || pointer && IsText(t.Elem()):
		for i := range uintptr(n) {
			_ = p.decode(unsafe.Add(out, i*stride)) // it has succeeded before
		}
	case pointer && !p.value.IsNil():
		copies := reflect.MakeSlice(reflect.SliceOf(t.Elem()), n, n).UnsafePointer()
		repeat(p.value.Elem(), copies, t.Elem().Size(), n)
		for i := range uintptr(n) {
			*(*unsafe.Pointer)(unsafe.Add(out, i*stride)) = unsafe.Add(copies, i*t.Elem().Size())
		}
	default:
		repeat(p.value, out, stride, n)
	}
}

// repeat copies a value that a cell can hold, and that has no text form of its own.
func repeat(v reflect.Value, out unsafe.Pointer, stride uintptr, n int) {
	copies := repeatAs[uint8]
	switch size := v.Type().Size(); {
	case v.Kind() == reflect.String:
		copies = repeatAs[string]
	case v.Kind() == reflect.Pointer:
		copies = repeatAs[unsafe.Pointer]
	case v.Kind() == reflect.Struct:
		copies = repeatAs[time.Time]
	case size == 8:
		copies = repeatAs[uint64]
	case size == 4:
		copies = repeatAs[uint32]
	case size == 2:
		copies = repeatAs[uint16]
	}
	copies(v.Addr().UnsafePointer(), out, stride, n)
}

func repeatAs[V any](from, out unsafe.Pointer, stride uintptr, n int) {
	v := *(*V)(from)
	for i := range uintptr(n) {
		*(*V)(unsafe.Add(out, i*stride)) = v
	}
}

// unescapeName undoes %XX. Hive leaves a name that is not escaped properly as it is.
func unescapeName(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}
