package format

import (
	"fmt"
	"reflect"
)

// BindRecord returns a function that appends the bytes that row points to, of which there
// must be size.
func BindRecord(row any, size int) (AppendFunc, error) {
	v := reflect.ValueOf(row).Elem()
	t := v.Type()
	isBytes := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
	switch {
	case size < 1 || size > maxRecord:
		return nil, fmt.Errorf("records of %d bytes: the size must be from 1 byte to 64 MiB", size)
	case !isBytes && t.Kind() != reflect.String:
		return nil, fmt.Errorf("a record is a string, a []byte or an array of bytes, not a %v: encode the rows with Map", t)
	}
	return func(b []byte) ([]byte, error) {
		switch {
		case v.Len() != size:
			return b, fmt.Errorf("a row has %d bytes, but a record has %d", v.Len(), size)
		case isBytes:
			return append(b, v.Bytes()...), nil
		}
		return append(b, v.String()...), nil
	}, nil
}
