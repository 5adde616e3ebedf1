package cell

import (
	"reflect"
	"strconv"
	"unsafe"
)

// NewPlainFloats returns a Decoder of float64 that takes only what strconv does: no decimal
// comma and no grouping.
func NewPlainFloats() Decoder {
	d, _ := NewDecoder(reflect.TypeFor[float64]())
	d.exact = func(d *Decoder, cell string, out unsafe.Pointer) (err error) {
		*(*float64)(out), err = strconv.ParseFloat(cell, 64)
		return d.explain(err, errNotNumber)
	}
	return d
}
