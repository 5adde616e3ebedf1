package jsonl

import (
	"encoding/json"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// decode stores the value at p, which may follow white space, in out.
func (n *node) decode(p, out unsafe.Pointer, depth int) unsafe.Pointer {
	if depth++; depth > maxDepth {
		return nil
	}
	p = skipSpace(p)
	switch first := at(p); {
	case n.kind == foreignKind, n.kind == unmarshalerKind:
		return n.foreign(p, out, depth)
	case first == 'n':
		switch n.kind {
		case pointerKind:
			*(*unsafe.Pointer)(out) = nil
		case sliceKind:
			*(*[]struct{})(out) = nil
		}
		return skipWord(p, "null")
	case n.kind == stringKind && first == '"':
		return n.string(p, (*string)(out))
	case n.kind == float64Kind:
		return parseFloat64(p, (*float64)(out))
	case n.kind == float32Kind:
		return parseFloat32(p, (*float32)(out))
	case n.kind == intKind, n.kind == uintKind && first != '-':
		return n.integer(p, out)
	case n.kind == boolKind:
		*(*bool)(out) = first == 't'
		return skipWord(p, strconv.FormatBool(first == 't'))
	case n.kind == objectKind && first == '{':
		return n.object(p, out, depth)
	case n.kind == sliceKind && first == '[':
		return n.slice(p, out, depth)
	case n.kind == arrayKind && first == '[':
		return n.array(p, out, depth)
	case n.kind == pointerKind:
		target := (*unsafe.Pointer)(out)
		if *target == nil {
			*target = reflect.New(n.elem.t).UnsafePointer()
		}
		return n.elem.decode(p, *target, depth)
	}
	return nil
}

func (n *node) foreign(p, out unsafe.Pointer, depth int) unsafe.Pointer {
	end := skipValue(p, depth)
	if end == nil {
		return nil
	}
	text, into := unsafe.Slice((*byte)(p), len(between(p, end))), reflect.NewAt(n.t, out).Interface()
	var err error
	if n.kind == unmarshalerKind {
		err = into.(json.Unmarshaler).UnmarshalJSON(text)
	} else {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return nil
	}
	return end
}

// slice gives up on a key that is repeated, whose elements encoding/json would merge.
func (n *node) slice(p, out unsafe.Pointer, depth int) unsafe.Pointer {
	header := (*struct {
		data     unsafe.Pointer
		len, cap int
	})(out)
	if header.data != nil {
		return nil
	}
	if p = skipSpace(unsafe.Add(p, 1)); at(p) == ']' {
		*(*[]struct{})(out) = []struct{}{}
		return unsafe.Add(p, 1)
	}
	for more := true; more; {
		if header.len == header.cap {
			// The last length is a good guess, as long as a short slice does not pay for a long one.
			reflect.NewAt(n.t, out).Elem().Grow(max(min(n.length-header.len, 16+4*header.len), 1))
		}
		header.len++
		p, more = afterElement(n.elem.decode(p, unsafe.Add(header.data, uintptr(header.len-1)*n.elem.size), depth), ']')
	}
	n.length = header.len
	return p
}

// array gives up unless the lengths agree.
func (n *node) array(p, out unsafe.Pointer, depth int) unsafe.Pointer {
	p = unsafe.Add(p, 1)
	for i, last := 0, n.t.Len()-1; i <= last; i++ {
		var more bool
		if p, more = afterElement(n.elem.decode(p, unsafe.Add(out, uintptr(i)*n.elem.size), depth), ']'); !more && i == last {
			return p
		} else if !more {
			break
		}
	}
	return nil
}

// magnitude returns where the digits of a number start.
func magnitude(p unsafe.Pointer) (first unsafe.Pointer, negative bool) {
	minus := 0
	if at(p) == '-' {
		minus = 1
	}
	return unsafe.Add(p, minus), minus == 1
}

// wholePart reports whether the n digits at first may start a number.
func wholePart(first unsafe.Pointer, n int) bool { return n == 1 || n > 1 && at(first) != '0' }

// integer leaves a fraction or an exponent for its caller to trip over.
func (n *node) integer(p, out unsafe.Pointer) unsafe.Pointer {
	first, negative := magnitude(p)
	v, digits := cell.Digits(first, 0)
	if !wholePart(first, digits) || digits > cell.MaxDigits {
		return nil
	}
	most := ^uint64(0) >> ((64 - 8*n.size) & 63)
	if n.kind == intKind {
		most >>= 1
	}
	if v > most {
		if !negative || v-1 > most {
			return nil
		}
	}
	if negative {
		v = -v
	}
	switch n.size {
	case 8:
		*(*uint64)(out) = v
	case 4:
		*(*uint32)(out) = uint32(v)
	case 2:
		*(*uint16)(out) = uint16(v)
	default:
		*(*uint8)(out) = uint8(v)
	}
	return unsafe.Add(first, digits)
}

// decimal reads a number as digits / 10^places, without its sign. If that cannot hold it,
// places is negative.
func decimal(p unsafe.Pointer) (end unsafe.Pointer, digits uint64, places int) {
	first, _ := magnitude(p)
	digits, n := cell.Digits(first, 0)
	if !wholePart(first, n) {
		return nil, 0, -1
	}
	if end = unsafe.Add(first, n); at(end) == '.' {
		if digits == 0 {
			n--
		}
		if digits, places = cell.Digits(unsafe.Add(end, 1), digits); places == 0 {
			return nil, 0, -1
		}
		end = unsafe.Add(end, 1+places)
	}
	if n+places > cell.MaxDigits || at(end)|0x20 == 'e' {
		return skipNumber(p), 0, -1
	}
	return end, digits, places
}

var signs = [2]float64{1, -1}

func signOf(p unsafe.Pointer) float64 {
	first, _ := magnitude(p)
	return signs[(uintptr(first)-uintptr(p))&1]
}

func parseFloat64(p unsafe.Pointer, out *float64) unsafe.Pointer {
	first, _ := magnitude(p)
	if v, whole, places := cell.ShortDecimal(first); places > 0 && wholePart(first, whole) {
		if end := unsafe.Add(first, whole+1+places); at(end)|0x20 != 'e' {
			*out = v * signOf(p)
			return end
		}
	}
	end, digits, places := decimal(p)
	if places >= 0 {
		*out = cell.Quotient(digits, places) * signOf(p)
		return end
	}
	*out, end = exactFloat(p, end, 64)
	return end
}

func parseFloat32(p unsafe.Pointer, out *float32) unsafe.Pointer {
	end, digits, places := decimal(p)
	var v float64
	if places >= 0 && places <= 10 && digits <= 1<<24 { // both are exact in a float32, so rounding twice does no harm
		v = cell.Quotient(digits, places) * signOf(p)
	} else {
		v, end = exactFloat(p, end, 32)
	}
	*out = float32(v)
	return end
}

func exactFloat(p, end unsafe.Pointer, size int) (float64, unsafe.Pointer) {
	if end == nil {
		return 0, nil
	}
	v, err := strconv.ParseFloat(between(p, end), size)
	if err != nil {
		return 0, nil
	}
	return v, end
}
