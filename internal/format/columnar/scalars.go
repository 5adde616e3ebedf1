package columnar

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
	"unsafe"
	"uuid"

	pq "github.com/parquet-go/parquet-go"

	"github.com/brasa-engine/brasa/internal/format"
)

// A getFunc makes the stored form of the value at p, in place: a Value is slow to copy.
type getFunc func(p unsafe.Pointer, v *pq.Value) error

func (s *shredder) scalar(t reflect.Type, o options) (pq.Node, getFunc, error) {
	kind := sizedKind(t)
	switch {
	case format.IsTime(t):
		n, get := instant(o)
		return n, get, nil
	case o.date || o.tick != 0:
		return nil, nil, fmt.Errorf("a date or a timestamp is a time.Time, not a %v", t)
	case o.precision > 0:
		return scaled(t, o)
	case t == reflect.TypeFor[uuid.UUID]():
		return pq.UUID(), s.fixedBytes(16), nil
	case format.IsText(t):
		if !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return nil, nil, fmt.Errorf("%v has an UnmarshalText method, so it needs MarshalText to be read back", t)
		}
		return dictionary(pq.String()), func(p unsafe.Pointer, v *pq.Value) error {
			text, err := reflect.NewAt(t, p).Interface().(encoding.TextMarshaler).MarshalText()
			*v = pq.ByteArrayValue(s.copy(text))
			return cmp.Or(err, checkUTF8(text))
		}, nil
	case kind == reflect.String:
		return dictionary(pq.String()), func(p unsafe.Pointer, v *pq.Value) error {
			text := unsafe.Slice(unsafe.StringData(*(*string)(p)), len(*(*string)(p)))
			*v = pq.ByteArrayValue(s.copy(text))
			return checkUTF8(text)
		}, nil
	case kind == reflect.Slice:
		return pq.Encoded(pq.Leaf(pq.ByteArrayType), &pq.Plain), func(p unsafe.Pointer, v *pq.Value) error {
			*v = pq.ByteArrayValue(s.copy(*(*[]byte)(p)))
			return nil
		}, nil
	case kind == reflect.Array:
		return pq.Leaf(pq.FixedLenByteArrayType(t.Len())), s.fixedBytes(t.Len()), nil
	}
	number := numberColumns[kind]
	return number.node, number.get, nil
}

func dictionary(n pq.Node) pq.Node { return pq.Encoded(n, &pq.RLEDictionary) }

// checkUTF8 keeps out what other readers would refuse the whole file for.
func checkUTF8(text []byte) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%.80q is not UTF-8: make the field a []byte", text)
	}
	return nil
}

func (s *shredder) copy(b []byte) []byte {
	s.copies, s.pending = append(s.copies, b...), s.pending+len(b)
	return s.copies[len(s.copies)-len(b):]
}

func (s *shredder) fixedBytes(n int) getFunc {
	return func(p unsafe.Pointer, v *pq.Value) error {
		*v = pq.FixedLenByteArrayValue(s.copy(unsafe.Slice((*byte)(p), n)))
		return nil
	}
}

var numberColumns = map[reflect.Kind]struct {
	node pq.Node
	get  getFunc
}{
	reflect.Bool:    {pq.Leaf(pq.BooleanType), getBool},
	reflect.Float32: {pq.Leaf(pq.FloatType), getFloat32},
	reflect.Float64: {pq.Leaf(pq.DoubleType), getFloat64},
	reflect.Int8:    {pq.Int(8), getInt32[int8]},
	reflect.Int16:   {pq.Int(16), getInt32[int16]},
	reflect.Int32:   {pq.Int(32), getInt32[int32]},
	reflect.Int64:   {pq.Int(64), getInt64},
	reflect.Uint8:   {pq.Uint(8), getInt32[uint8]},
	reflect.Uint16:  {pq.Uint(16), getInt32[uint16]},
	reflect.Uint32:  {pq.Uint(32), getInt32[uint32]},
	reflect.Uint64:  {pq.Uint(64), getInt64},
}

func getInt32[N number](p unsafe.Pointer, v *pq.Value) error {
	*v = pq.Int32Value(int32(*(*N)(p)))
	return nil
}
func getInt64(p unsafe.Pointer, v *pq.Value) error   { *v = pq.Int64Value(*(*int64)(p)); return nil }
func getBool(p unsafe.Pointer, v *pq.Value) error    { *v = pq.BooleanValue(*(*bool)(p)); return nil }
func getFloat32(p unsafe.Pointer, v *pq.Value) error { *v = pq.FloatValue(*(*float32)(p)); return nil }
func getFloat64(p unsafe.Pointer, v *pq.Value) error { *v = pq.DoubleValue(*(*float64)(p)); return nil }

// scaled stores an integer as the digits of a decimal.
func scaled(t reflect.Type, o options) (pq.Node, getFunc, error) {
	kind, limit := sizedKind(t), int64(math.Pow10(o.precision))
	if kind != reflect.Int32 && kind != reflect.Int64 {
		return nil, nil, fmt.Errorf("a decimal is an int, an int32 or an int64, not a %v", t)
	}
	stored := pq.Int64Type
	if o.precision <= 9 {
		stored = pq.Int32Type
	}
	return pq.Decimal(o.scale, o.precision, stored), func(p unsafe.Pointer, v *pq.Value) (err error) {
		x := reflect.NewAt(t, p).Elem().Int()
		if x >= limit || x <= -limit {
			err = fmt.Errorf("%d has more than %d digits", x, o.precision)
		}
		if o.precision <= 9 {
			*v = pq.Int32Value(int32(x))
			return err
		}
		*v = pq.Int64Value(x)
		return err
	}, nil
}

// instant stores nanoseconds unless the tag asks for less, so that no time is rounded unasked.
func instant(o options) (pq.Node, getFunc) {
	if o.date {
		return pq.Date(), func(p unsafe.Pointer, v *pq.Value) (err error) {
			year, month, day := (*time.Time)(p).Date()
			days := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
			if days != int64(int32(days)) {
				err = fmt.Errorf("the year %d is out of a date's range", year)
			}
			*v = pq.Int32Value(int32(days))
			return err
		}
	}
	unit, ticks, advice := pq.Nanosecond, time.Time.UnixNano, ": for years outside 1678 to 2261, tag the field `parquet:\",timestamp(microsecond)\"`"
	switch o.tick {
	case time.Microsecond:
		unit, ticks, advice = pq.Microsecond, time.Time.UnixMicro, ""
	case time.Millisecond:
		unit, ticks, advice = pq.Millisecond, time.Time.UnixMilli, ""
	}
	limit := math.MaxInt64 / int64(time.Second/unit.Duration())
	return pq.Timestamp(unit), func(p unsafe.Pointer, v *pq.Value) (err error) {
		t := *(*time.Time)(p)
		if seconds := t.Unix(); seconds >= limit || seconds < -limit {
			err = fmt.Errorf("%v is out of the timestamp's range%s", t, advice)
		}
		*v = pq.Int64Value(ticks(t))
		return err
	}
}
