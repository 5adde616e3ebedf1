package coding

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
)

type textual interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

var timeType = reflect.TypeFor[time.Time]()

// fieldOf returns the encoding of a type that is one field of a key.
func fieldOf(t reflect.Type) (field, bool) {
	switch kind := t.Kind(); {
	case isRaw(t):
		return field{coder: escaped(raw), kind: "text"}, true
	case isInteger(t):
		return field{coder: padded, kind: "integer"}, true
	case kind == reflect.Bool:
		return field{coder: boolean, kind: "bool"}, true
	case kind == reflect.Float32 || kind == reflect.Float64:
		return field{coder: float, kind: "float"}, true
	case kind == reflect.Struct && t.ConvertibleTo(timeType):
		return field{coder: instant, kind: "time"}, true
	// A struct with exported fields may only have inherited the text of one of them.
	case (kind == reflect.Array || kind == reflect.Struct && !hasExported(t)) && reflect.PointerTo(t).Implements(reflect.TypeFor[textual]()):
		return field{coder: escaped(text), kind: "text"}, true
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return field{coder: digest, kind: fmt.Sprint(t.Len(), " bytes")}, true
	}
	return field{}, false
}

func hasExported(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.IsExported() {
				return true
			}
		}
	}
	return false
}

// escaped keeps the separator and braces out of a text. Each escape character stands for a run
// of bytes that includes it, so the order stays.
func escaped(plain coder) coder {
	escape := func(c byte) byte {
		switch {
		case c <= '%':
			return '%'
		case c >= '{' && c <= '}':
			return '|'
		}
		return 0
	}
	return coder{
		func(b []byte, v reflect.Value) ([]byte, error) {
			start := len(b)
			b, err := plain.append(b, v)
			for start < len(b) && escape(b[start]) == 0 {
				start++
			}
			rest := bytes.Clone(b[start:])
			b = b[:start]
			for i, c := range rest {
				if e := escape(c); e != 0 {
					b = hex.AppendEncode(append(b, e), rest[i:i+1])
				} else {
					b = append(b, c)
				}
			}
			return b, err
		},
		func(b []byte, v reflect.Value) (err error) {
			text := make([]byte, 0, len(b))
			for ; len(b) > 0; b = b[1:] {
				if escape(b[0]) != b[0] || len(b) < 3 {
					text = append(text, b[0])
					continue
				}
				if text, err = hex.AppendDecode(text, b[1:3]); err != nil {
					return err
				}
				b = b[2:]
			}
			return plain.decode(text, v)
		},
	}
}

// complement is added to a negative number, which then has 19 digits after its sign.
const complement = 1e19

// padded gives integers of every type 20 characters, so that a key's type can be widened.
var padded = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		b = append(b, "00000000000000000000"...)
		var n uint64
		if !v.CanInt() {
			n = v.Uint()
		} else if n = uint64(v.Int()); v.Int() < 0 {
			n += complement
			b[len(b)-20] = '-'
		}
		for i := len(b) - 1; n > 0; i, n = i-1, n/10 {
			b[i] = '0' + byte(n%10)
		}
		return b, nil
	},
	func(b []byte, v reflect.Value) error {
		if digits, negative := bytes.CutPrefix(b, []byte("-")); negative {
			if n, err := strconv.ParseUint(string(digits), 10, 64); err == nil {
				b = strconv.AppendInt(nil, int64(n-complement), 10)
			}
		}
		return decimal.decode(b, v)
	},
}

var boolean = coder{
	func(b []byte, v reflect.Value) ([]byte, error) { return strconv.AppendBool(b, v.Bool()), nil },
	func(b []byte, v reflect.Value) error {
		v.SetBool(string(b) == "true")
		return nil
	},
}

// float orders as cmp.Compare does: the zeros are one key, and the NaNs are one that comes first.
var float = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		var bits uint64
		switch x := v.Float(); {
		case x >= 0:
			bits = math.Float64bits(x) | 1<<63
		case x < 0:
			bits = ^math.Float64bits(x)
		}
		return hex.AppendEncode(b, binary.BigEndian.AppendUint64(nil, bits)), nil
	},
	func(b []byte, v reflect.Value) error {
		bits, err := strconv.ParseUint(string(b), 16, 64)
		if bits>>63 == 1 {
			v.SetFloat(math.Float64frombits(bits &^ (1 << 63)))
		} else {
			v.SetFloat(math.Float64frombits(^bits))
		}
		return err
	},
}

const timeLayout = "2006-01-02T15:04:05.000000000Z"

var instant = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		t, _ := reflect.TypeAssert[time.Time](v.Convert(timeType))
		if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
			return b, fmt.Errorf("the time %v is outside the years 0 to 9999", t)
		}
		return t.AppendFormat(b, timeLayout), nil
	},
	func(b []byte, v reflect.Value) error {
		t, err := time.Parse(time.RFC3339Nano, string(b))
		if err != nil {
			return fmt.Errorf("%.40q is no time", b)
		}
		v.Set(reflect.ValueOf(t).Convert(v.Type()))
		return nil
	},
}

var text = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		text, err := v.Addr().Interface().(textual).MarshalText()
		return append(b, text...), err
	},
	func(b []byte, v reflect.Value) error { return v.Addr().Interface().(textual).UnmarshalText(b) },
}

var digest = coder{
	func(b []byte, v reflect.Value) ([]byte, error) { return hex.AppendEncode(b, v.Bytes()), nil },
	func(b []byte, v reflect.Value) error {
		decoded, err := hex.AppendDecode(nil, b)
		copy(v.Bytes(), decoded)
		return err
	},
}
