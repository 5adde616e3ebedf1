package cell

import (
	"bytes"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// An Encoder spells values so that the [Decoder] it came from reads them back.
type Encoder struct {
	// Append appends the value at p, which is not the pointer of an optional one.
	Append func(b []byte, p unsafe.Pointer) ([]byte, error)
	// Optional says that the type is a pointer to the value.
	Optional bool
	// Text says that the cell may hold any characters, and String that it is the value itself.
	Text, String bool
}

// Encoder returns the decoder's inverse, if there is one.
func (d *Decoder) Encoder() (Encoder, error) {
	t := d.value
	e := Encoder{Optional: d.optional}
	switch kind := t.Kind(); {
	case d.user:
		if !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return e, fmt.Errorf("%v has an UnmarshalText method, so it needs MarshalText to be read back", t)
		}
		e.Text, e.Append = true, func(b []byte, p unsafe.Pointer) ([]byte, error) {
			m, _ := reflect.TypeAssert[encoding.TextMarshaler](reflect.NewAt(t, p))
			text, err := m.MarshalText()
			return append(b, text...), err
		}
	case t == reflect.TypeFor[time.Duration]():
		e.Append = func(b []byte, p unsafe.Pointer) ([]byte, error) {
			return append(b, (*time.Duration)(p).String()...), nil
		}
	case kind == reflect.Struct:
		e.Append = appendTime
	case kind == reflect.String:
		e.Text, e.String = true, true
		e.Append = func(b []byte, p unsafe.Pointer) ([]byte, error) { return append(b, *(*string)(p)...), nil }
	case kind == reflect.Bool:
		e.Append = func(b []byte, p unsafe.Pointer) ([]byte, error) { return strconv.AppendBool(b, *(*bool)(p)), nil }
	case kind == reflect.Float32:
		e.Append = appendFloat[float32]
	case kind == reflect.Float64:
		e.Append = appendFloat[float64]
	case kind <= reflect.Int64:
		e.Append = integerAppender[int8, int16, int32, int64](t.Size())
	default:
		e.Append = integerAppender[uint8, uint16, uint32, uint64](t.Size())
	}
	return e, nil
}

func integerAppender[I8, I16, I32, I64 integer](size uintptr) func([]byte, unsafe.Pointer) ([]byte, error) {
	switch size {
	case 1:
		return appendInteger[I8]
	case 2:
		return appendInteger[I16]
	case 4:
		return appendInteger[I32]
	}
	return appendInteger[I64]
}

func appendInteger[I integer](b []byte, p unsafe.Pointer) ([]byte, error) {
	if v := *(*I)(p); v < 0 {
		return strconv.AppendInt(b, int64(v), 10), nil
	}
	return strconv.AppendUint(b, uint64(*(*I)(p)), 10), nil
}

// appendFloat gives the fewest digits that read back equal. A whole number gets a fraction,
// so that readers which guess a column's type from its first rows guess a float.
func appendFloat[F float](b []byte, p unsafe.Pointer) ([]byte, error) {
	v, bits := float64(*(*F)(p)), 8*int(unsafe.Sizeof(F(0)))
	switch size := math.Abs(v); {
	case math.IsInf(v, 1):
		return append(b, "Inf"...), nil
	case size != 0 && size < 1e-6 || !(size < 1e21):
		return strconv.AppendFloat(b, v, 'e', -1, bits), nil
	}
	start := len(b)
	if b = strconv.AppendFloat(b, v, 'f', -1, bits); bytes.IndexByte(b[start:], '.') < 0 {
		b = append(b, ".0"...)
	}
	return b, nil
}

func appendTime(b []byte, p unsafe.Pointer) ([]byte, error) {
	t := *(*time.Time)(p)
	if _, offset := t.Zone(); offset%60 != 0 { // RFC 3339 has no seconds in an offset
		t = t.UTC()
	}
	text, err := t.AppendText(b)
	if err != nil {
		return b, fmt.Errorf("%v cannot be written in RFC 3339", t)
	}
	return text, nil
}

// KeepEmpty follows Decode, and makes a pointer to an empty string of each cell that is only
// two quotes.
func (d *Decoder) KeepEmpty(text []byte, cells []Span, out unsafe.Pointer, stride uintptr) {
	if !d.optional || d.user || d.value.Kind() != reflect.String {
		return
	}
	for i, c := range cells {
		if c.Start == c.End && text[c.End] == '"' {
			*(**string)(column{out, stride}.at(i)) = new(string)
		}
	}
}

// Type returns the type that d stores.
func (d *Decoder) Type() reflect.Type {
	if d.optional {
		return reflect.PointerTo(d.value)
	}
	return d.value
}
