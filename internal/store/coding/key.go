package coding

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// separator stands between the fields of a key, and sorts before anything within one.
const separator = '#'

// A field is one of the plain values that a key is made of.
type field struct {
	coder
	kind string // fields of one kind encode equal values alike
	path []int  // through structs and arrays
}

func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.path {
		if v.Kind() == reflect.Array {
			v = v.Index(i)
		} else {
			v = v.Field(i)
		}
	}
	return v
}

// A layout is the fields of a key, of which the first few may be in braces.
type layout struct {
	fields []field
	tagged int
}

func (l *layout) add(t reflect.Type, path []int) error {
	if f, ok := fieldOf(t); ok {
		f.path = slices.Clone(path)
		l.fields = append(l.fields, f)
		return nil
	}
	switch t.Kind() {
	case reflect.Array:
		for i := range t.Len() {
			if err := l.add(t.Elem(), append(path, i)); err != nil {
				return err
			}
		}
		return nil
	case reflect.Struct:
		for f := range t.Fields() {
			if !f.IsExported() && (!f.Anonymous || !hasExported(f.Type)) {
				return fmt.Errorf("the field %s is not exported", f.Name)
			}
			before := len(l.fields)
			if err := l.add(f.Type, append(path, f.Index[0])); err != nil {
				return err
			}
			switch tag := f.Tag.Get("kv"); {
			case tag == "together" && before == l.tagged:
				l.tagged = len(l.fields)
			case tag != "":
				return fmt.Errorf("the field %s has the tag %q: only `kv:\"together\"` is known, on the first fields", f.Name, tag)
			}
		}
		return nil
	}
	return fmt.Errorf("%v has no order", t)
}

// append encodes the first fields of a key. What follows them is left open.
func (l *layout) append(b []byte, v reflect.Value, fields []field) (_ []byte, err error) {
	if l.tagged > 0 {
		b = append(b, '{')
	}
	for i := range fields {
		if b, err = fields[i].append(b, fields[i].in(v)); err != nil {
			return b, err
		}
		b = append(b, l.after(i)...)
	}
	return b, nil
}

// after is what follows a field. A brace would sort after the longer texts.
func (l *layout) after(i int) string {
	switch {
	case i == l.tagged-1:
		return string(separator) + "}"
	case i < len(l.fields)-1:
		return string(separator)
	}
	return ""
}

var errShape = errors.New("it has other fields")

func (l *layout) decode(key []byte, v reflect.Value) error {
	b := key
	if l.tagged > 0 {
		b = bytes.TrimPrefix(b, []byte("{"))
	}
	for i := range l.fields {
		text, ok := b, true
		if after := l.after(i); after != "" {
			text, b, ok = bytes.Cut(b, []byte(after))
		}
		if !ok {
			return errShape
		}
		if err := l.fields[i].decode(text, l.fields[i].in(v)); err != nil {
			return err
		}
	}
	// A key that some other program spelled otherwise would pass for one that it is not.
	if again, err := l.append(make([]byte, 0, len(key)), v, l.fields); err != nil || !bytes.Equal(again, key) {
		return fmt.Errorf("it would be written as %.60q", again)
	}
	return nil
}

// key returns the encoding of keys of type t, whose bytes sort as the keys do.
func key(t reflect.Type) Codec {
	if isRaw(t) {
		return raw.codec()
	}
	l := new(layout)
	if err := l.add(t, nil); err != nil {
		return refuse(fmt.Errorf("%v cannot be a key: %w", t, err))
	}
	return coder{func(b []byte, v reflect.Value) ([]byte, error) { return l.append(b, v, l.fields) }, l.decode}.codec()
}

// Prefix returns the bytes that start each key of type t which begins with what prefix points
// to: some of a string's bytes, or whole fields of a struct. With all fields it is the whole key.
func Prefix(t reflect.Type, prefix any) (b []byte, whole bool, err error) {
	v := reflect.ValueOf(prefix).Elem()
	if isRaw(t) && isRaw(v.Type()) {
		b, err = raw.append(nil, v)
		return b, false, err
	}
	var key, first layout
	if key.add(t, nil) != nil || first.add(v.Type(), nil) != nil || len(first.fields) > len(key.fields) ||
		!slices.EqualFunc(first.fields, key.fields[:len(first.fields)], func(a, b field) bool { return a.kind == b.kind }) {
		return nil, false, fmt.Errorf("a key of type %v does not begin with a %v", t, v.Type())
	}
	b, err = key.append(nil, v, first.fields)
	return b, len(first.fields) == len(key.fields), err
}
