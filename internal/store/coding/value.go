// Package coding turns Go keys and values into the store's bytes, and back.
//
// The encodings are stored, and docs/store.md states them, so they never change. Keys that
// differ encode differently, and in their order. A type that would lose something is refused.
package coding

import (
	"bytes"
	"encoding"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
)

// A Codec is the encoding of one type. Its functions take pointers to values of that type, and
// keep none of the bytes. If the type is refused, they say why.
type Codec struct {
	Append func(b []byte, from any) ([]byte, error)
	Decode func(b []byte, to any) error
}

var keyCodecs, valueCodecs sync.Map // by type

// For returns the encoding of keys of type t, or else of values. It is made once.
func For(t reflect.Type, keys bool) *Codec {
	made, build := &valueCodecs, value
	if keys {
		made, build = &keyCodecs, key
	}
	c, ok := made.Load(t)
	if !ok {
		c, _ = made.LoadOrStore(t, new(build(t)))
	}
	return c.(*Codec)
}

// A coder is a Codec's functions on addressable values.
type coder struct {
	append func([]byte, reflect.Value) ([]byte, error)
	decode func([]byte, reflect.Value) error
}

func (c coder) codec() Codec {
	return Codec{
		Append: func(b []byte, from any) ([]byte, error) { return c.append(b, reflect.ValueOf(from).Elem()) },
		Decode: func(b []byte, to any) error { return c.decode(b, reflect.ValueOf(to).Elem()) },
	}
}

func refuse(err error) Codec {
	return Codec{func(b []byte, _ any) ([]byte, error) { return b, err }, func([]byte, any) error { return err }}
}

// isRaw reports whether t is a string or a slice of bytes.
func isRaw(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

var raw = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		if v.Kind() == reflect.String {
			return append(b, v.String()...), nil
		}
		return append(b, v.Bytes()...), nil
	},
	func(b []byte, v reflect.Value) error {
		if v.Kind() == reflect.String {
			v.SetString(string(b))
		} else {
			v.SetBytes(bytes.Clone(b))
		}
		return nil
	},
}

var decimal = coder{
	func(b []byte, v reflect.Value) ([]byte, error) {
		if v.CanInt() {
			return strconv.AppendInt(b, v.Int(), 10), nil
		}
		return strconv.AppendUint(b, v.Uint(), 10), nil
	},
	func(b []byte, v reflect.Value) (err error) {
		if v.CanInt() {
			var n int64
			n, err = strconv.ParseInt(string(b), 10, v.Type().Bits())
			v.SetInt(n)
		} else {
			var n uint64
			n, err = strconv.ParseUint(string(b), 10, v.Type().Bits())
			v.SetUint(n)
		}
		if err != nil {
			return fmt.Errorf("%.40q is no %v", b, v.Type())
		}
		return nil
	},
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr }

// Text that is not UTF-8 is an error, where encoding/json would change it.
var jsonOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.AllowInvalidUTF8(false))

// value returns the encoding of values of type t: strings and bytes as they are, integers in
// decimal, and the rest as JSON.
func value(t reflect.Type) Codec {
	switch {
	case isRaw(t):
		return raw.codec()
	case isInteger(t):
		return decimal.codec()
	}
	if err := checkJSON(t, map[reflect.Type]bool{}); err != nil {
		return refuse(fmt.Errorf("%v cannot be stored as JSON: %w", t, err))
	}
	return Codec{
		Append: func(b []byte, from any) ([]byte, error) {
			text, err := jsonv2.Marshal(from, jsonOptions)
			return append(b, text...), err
		},
		Decode: func(b []byte, to any) error { return jsonv2.Unmarshal(b, to, jsonOptions) },
	}
}

var marshalers = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[jsonv2.MarshalerTo](), reflect.TypeFor[encoding.TextMarshaler](),
}

// checkJSON finds the fields that JSON would leave out unasked.
func checkJSON(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || slices.ContainsFunc(marshalers, reflect.PointerTo(t).Implements) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkJSON(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			switch {
			case f.Tag.Get("json") == "-" || f.Name == "_":
			case !f.IsExported() && (!f.Anonymous || f.Type.Kind() != reflect.Struct):
				return fmt.Errorf("the field %s of %v would be lost: export it, or tag it `json:\"-\"`", f.Name, t)
			default:
				if err := checkJSON(f.Type, seen); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
