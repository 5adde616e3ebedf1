// Package cell converts cells of text to Go values, a column at a time.
//
// Each type has an exact conversion that takes one cell, and may have a kernel that runs
// down a column until it meets a cell it is not sure of. A kernel only ever gives what
// the exact conversion would. Neither guesses: an ambiguous cell is an error that names
// the option which settles it.
package cell

import (
	"encoding"
	"errors"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Lead is how many bytes before a text must belong to its allocation, and Tail how many after
// it. Kernels load whole words that end or start where a cell does.
const (
	Lead = 16
	Tail = 16
)

// Span is the cell text[Start:End]. The byte at End must exist.
type Span struct{ Start, End int32 }

// Style is how one file spells numbers and dates.
type Style struct {
	Decimal        byte // '.' or ',' if the user said; otherwise 0
	CommaSeparates bool // so a comma is not taken for a decimal mark unasked
	CommaSeen      bool // numbers here have decimal commas, so a point may group thousands
	DateLayout     string
}

// column is where values go: the ith at base + i*stride.
type column struct {
	base   unsafe.Pointer
	stride uintptr
}

func (c column) at(i int) unsafe.Pointer { return unsafe.Add(c.base, uintptr(i)*c.stride) }

type kernel func(d *Decoder, text []byte, cells []Span, out column) (done int)

// Decoder converts cells to one type. It is not safe for concurrent use.
type Decoder struct {
	Style Style
	// BeforeUser, if set, is told the cell that an UnmarshalText method is about to get,
	// so that a panic there can be placed.
	BeforeUser func(Span)

	value    reflect.Type // without the pointer
	optional bool
	numeric  bool
	borrows  bool
	user     bool // the conversion is the user's code
	kernel   kernel
	// second, if set, may take one cell that kernel has left.
	second   func(s *Style, cell string, out unsafe.Pointer) bool
	exact    func(d *Decoder, cell string, out unsafe.Pointer) error
	lastDate dateLayout
	strings  Arena
}

var errEmpty = errors.New("the cell is empty: make the field a pointer to read that as nil")

// Ambiguous reports whether err is about a cell that has two readings, rather than none.
func Ambiguous(err error) bool { return errors.Is(err, errAmbiguous) || errors.Is(err, errDayLast) }

// NewDecoder returns a Decoder for t, if a cell can hold one.
func NewDecoder(t reflect.Type) (Decoder, bool) {
	d := Decoder{value: t}
	if t.Kind() == reflect.Pointer {
		d.value, d.optional = t.Elem(), true
	}
	switch t, instant := d.value, reflect.TypeFor[time.Time](); {
	case t == reflect.TypeFor[time.Duration]():
		d.exact = exactDuration
	case t != instant && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		d.exact, d.borrows, d.user = exactText, true, true
	case t.Kind() == reflect.Struct && t.ConvertibleTo(instant):
		d.second, d.exact, d.borrows = isoTime, exactTime, true // a zone's name may be a piece of the cell
	default:
		d.chooseByKind()
	}
	return d, d.exact != nil
}

func (d *Decoder) chooseByKind() {
	switch t := d.value; t.Kind() {
	case reflect.String:
		d.kernel, d.exact = stringKernel, exactString
	case reflect.Bool:
		d.exact = exactBool
	case reflect.Float32:
		useFloat[float32](d)
	case reflect.Float64:
		useFloat[float64](d)
		d.kernel, d.second = float64Kernel, longFloat
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		useInteger[int8, int16, int32, int64](d)
		if t.Size() == 8 {
			d.kernel = int64Kernel
		}
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		useInteger[uint8, uint16, uint32, uint64](d)
	}
}

// Borrows reports whether decoded values may point into the text.
func (d *Decoder) Borrows() bool { return d.borrows }

// Numeric reports whether the type is an integer or a float.
func (d *Decoder) Numeric() bool { return d.numeric }

// Decode stores the value of cells[i] at out + i*stride, sharing nothing with what was
// there. It returns how many it stored, and what is wrong with the next.
func (d *Decoder) Decode(text []byte, cells []Span, out unsafe.Pointer, stride uintptr) (int, error) {
	fields := column{out, stride}
	values := fields
	if d.optional {
		slab := reflect.MakeSlice(reflect.SliceOf(d.value), len(cells), len(cells))
		values = column{slab.UnsafePointer(), d.value.Size()}
		for i := range cells {
			*(*unsafe.Pointer)(fields.at(i)) = values.at(i)
		}
	}
	for i := 0; i < len(cells); i++ {
		if d.kernel != nil {
			if i += d.kernel(d, text, cells[i:], column{values.at(i), values.stride}); i == len(cells) {
				break
			}
		}
		if d.user && d.BeforeUser != nil {
			d.BeforeUser(cells[i])
		}
		cell := view(text, cells[i])
		if d.second != nil && d.second(&d.Style, cell, values.at(i)) {
			continue
		}
		if d.value.Kind() != reflect.String {
			cell = strings.TrimSpace(cell)
		}
		if cell == "" && d.optional {
			*(*unsafe.Pointer)(fields.at(i)) = nil
		} else if err := d.exact(d, cell, values.at(i)); err != nil {
			if cell == "" {
				err = errEmpty
			}
			return i, err
		}
	}
	return len(cells), nil
}

func view(text []byte, c Span) string {
	return unsafe.String((*byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), c.Start)), c.End-c.Start)
}

// stringKernel leaves out empty cells, which may mean nil.
func stringKernel(d *Decoder, text []byte, cells []Span, out column) int {
	a := &d.strings
	for i, c := range cells {
		switch s := view(text, c); {
		case a.takesShort(s):
			*(*string)(out.at(i)) = a.copyShort(s)
		case s == "":
			return i
		default:
			*(*string)(out.at(i)) = a.copyLong(s)
		}
	}
	return len(cells)
}

func exactString(_ *Decoder, _ string, out unsafe.Pointer) error {
	*(*string)(out) = "" // the kernel takes every other cell
	return nil
}

func exactBool(_ *Decoder, cell string, out unsafe.Pointer) error {
	for i, word := range [...]string{"true", "false", "1", "0", "t", "f", "yes", "no", "y", "n"} {
		if len(cell) == len(word) && strings.EqualFold(cell, word) {
			*(*bool)(out) = i%2 == 0
			return nil
		}
	}
	return errors.New("not true, false, yes, no, 1 or 0")
}

func exactText(d *Decoder, cell string, out unsafe.Pointer) error {
	v := reflect.NewAt(d.value, out)
	v.Elem().SetZero()
	u, _ := reflect.TypeAssert[encoding.TextUnmarshaler](v)
	return u.UnmarshalText(unsafe.Slice(unsafe.StringData(cell), len(cell)))
}
