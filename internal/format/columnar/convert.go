package columnar

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"
	"uuid"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/brasa-engine/brasa/internal/format"
)

const (
	stringBlock   = 32 << 10
	secondsPerDay = 24 * 60 * 60
	julianEpoch   = 2440588 // the Julian day of 1970-01-01
)

// A convertFunc stores n values of v, from the ith, as Go values. It returns how many it
// stored, and what is wrong with the next.
type convertFunc func(v *vector, i, n int, out target) (int, error)

// A conversion makes one Go type from one type of column.
type conversion struct {
	convert convertFunc
	// gather copies converted words of a dictionary, until an index is out of range. It is
	// nil if rows must not share the values.
	gather func(dictionary unsafe.Pointer, words int, indexes []uint32, out target) int
}

func shared[V any](convert convertFunc) conversion { return conversion{convert, gather[V]} }

func gather[V any](dictionary unsafe.Pointer, n int, indexes []uint32, out target) int {
	words := unsafe.Slice((*V)(dictionary), n)
	for i, index := range indexes {
		if uint(index) >= uint(len(words)) {
			return i
		}
		*(*V)(out.at(i)) = words[index]
	}
	return len(indexes)
}

// each makes a convertFunc from a function of one value.
func each[V any](f func(v *vector, i int) (V, error)) convertFunc {
	return func(v *vector, first, n int, out target) (int, error) {
		for i := range n {
			value, err := f(v, first+i)
			if err != nil {
				return i, err
			}
			*(*V)(out.at(i)) = value
		}
		return n, nil
	}
}

// conversionFor returns how column n becomes a t, or no convert if it cannot.
func conversionFor(n *node, t reflect.Type, o options) conversion {
	stored := n.Type.V
	whole := stored == meta.Int32 || stored == meta.Int64
	if stored == meta.FixedLenByteArray && n.width() <= 0 {
		return conversion{}
	}
	switch l := n.logical().(type) {
	case *meta.NullType:
		return conversion{convert: func(*vector, int, int, target) (int, error) { return 0, damaged("a value in a column of nulls") }}
	case *meta.DecimalType:
		if !whole && stored != meta.ByteArray && stored != meta.FixedLenByteArray || uint32(l.Scale) > 1000 {
			return conversion{}
		}
		return decimal{whole, int(l.Scale)}.to(t, o)
	case *meta.DateType:
		return instants(whole && format.IsTime(t), func(days int64) time.Time { return time.Unix(days*secondsPerDay, 0) })
	case *meta.TimestampType:
		from := map[time.Duration]func(int64) time.Time{
			time.Millisecond: time.UnixMilli, time.Microsecond: time.UnixMicro,
			time.Nanosecond: func(ns int64) time.Time { return time.Unix(0, ns) },
		}[unit(l.Unit)]
		return instants(whole && format.IsTime(t) && from != nil, from)
	case *meta.TimeType:
		tick := unit(l.Unit)
		if !whole || t != reflect.TypeFor[time.Duration]() || tick == 0 {
			return conversion{}
		}
		return shared[time.Duration](each(func(v *vector, i int) (time.Duration, error) { return time.Duration(v.integer(i)) * tick, nil }))
	case *meta.UUIDType:
		if n.width() == 16 && t.Kind() != reflect.Array && t != reflect.TypeFor[[]byte]() {
			return fromText(t, func(v *vector, i int) string { return uuid.UUID(v.bytes(i)).String() })
		}
	case *meta.Float16Type:
		return conversion{}
	case *meta.IntType:
		if !l.IsSigned && stored == meta.Int32 {
			return fromNumber[uint32](t)
		} else if !l.IsSigned && stored == meta.Int64 {
			return fromNumber[uint64](t)
		}
	}
	return fromStored(n, t)
}

// fromStored converts values that mean no more than their stored type.
func fromStored(n *node, t reflect.Type) conversion {
	switch n.Type.V {
	case meta.Boolean:
		if t.Kind() == reflect.Bool {
			return shared[uint8](copyNumbers[uint8])
		}
	case meta.Int32:
		return fromNumber[int32](t)
	case meta.Int64:
		return fromNumber[int64](t)
	case meta.Float:
		return fromNumber[float32](t)
	case meta.Double:
		return fromNumber[float64](t)
	case meta.Int96:
		if format.IsTime(t) {
			return shared[time.Time](each(int96))
		}
	case meta.ByteArray, meta.FixedLenByteArray:
		return fromBytes(n, t)
	}
	return conversion{}
}

// integer returns a value of four or eight bytes.
func (v *vector) integer(i int) int64 {
	if v.width == 4 {
		return int64(int32(binary.LittleEndian.Uint32(v.data[4*i:])))
	}
	return int64(binary.LittleEndian.Uint64(v.data[8*i:]))
}

func instants(possible bool, from func(int64) time.Time) conversion {
	if !possible {
		return conversion{}
	}
	return shared[time.Time](each(func(v *vector, i int) (time.Time, error) { return from(v.integer(i)).UTC(), nil }))
}

// int96 reads nanoseconds and a Julian day. The sum is taken in microseconds, and may wrap
// around, because Spark's does when it writes the farthest dates.
func int96(v *vector, i int) (time.Time, error) {
	b := v.bytes(i)
	nanos, day := int64(binary.LittleEndian.Uint64(b)), int64(int32(binary.LittleEndian.Uint32(b[8:])))
	return time.UnixMicro((day-julianEpoch)*secondsPerDay*1e6 + nanos/1e3).Add(time.Duration(nanos % 1e3)).UTC(), nil
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// sizedKind is t's kind, with int and uint given their size.
func sizedKind(t reflect.Type) reflect.Kind {
	switch k := t.Kind(); {
	case k == reflect.Int && t.Size() == 8:
		return reflect.Int64
	case k == reflect.Int:
		return reflect.Int32
	case (k == reflect.Uint || k == reflect.Uintptr) && t.Size() == 8:
		return reflect.Uint64
	case k == reflect.Uint || k == reflect.Uintptr:
		return reflect.Uint32
	default:
		return k
	}
}

func fromNumber[S number](t reflect.Type) conversion {
	switch sizedKind(t) {
	case reflect.TypeFor[S]().Kind():
		return shared[S](copyNumbers[S])
	case reflect.Int8:
		return shared[int8](castNumbers[S, int8])
	case reflect.Int16:
		return shared[int16](castNumbers[S, int16])
	case reflect.Int32:
		return shared[int32](castNumbers[S, int32])
	case reflect.Int64:
		return shared[int64](castNumbers[S, int64])
	case reflect.Uint8:
		return shared[uint8](castNumbers[S, uint8])
	case reflect.Uint16:
		return shared[uint16](castNumbers[S, uint16])
	case reflect.Uint32:
		return shared[uint32](castNumbers[S, uint32])
	case reflect.Uint64:
		return shared[uint64](castNumbers[S, uint64])
	case reflect.Float32:
		return shared[float32](castNumbers[S, float32])
	case reflect.Float64:
		return shared[float64](castNumbers[S, float64])
	}
	return conversion{}
}

func copyNumbers[N number](v *vector, first, n int, out target) (int, error) {
	for i, x := range numbers[N](v, first, n) {
		*(*N)(out.at(i)) = x
	}
	return n, nil
}

func isFloat[N number]() bool { return N(1)/2 != 0 }

// beyond returns the least float that is too large for an integer type.
func beyond[N number]() float64 {
	var zero N
	bits := 8 * int(unsafe.Sizeof(zero))
	if zero-1 < 0 {
		bits--
	}
	return math.Ldexp(1, bits)
}

// castNumbers keeps each value exactly, except that a float may be rounded to a smaller float.
func castNumbers[S, D number](v *vector, first, n int, out target) (int, error) {
	// What a float out of an integer's range converts to depends on the processor.
	limit := math.Inf(1)
	if isFloat[S]() && !isFloat[D]() {
		limit = beyond[D]()
	} else if isFloat[D]() && !isFloat[S]() {
		limit = beyond[S]()
	}
	for i, x := range numbers[S](v, first, n) {
		y := D(x)
		fits := S(y) == x && (x < 0) == (y < 0)
		if isFloat[S]() && isFloat[D]() {
			fits = math.IsInf(float64(y), 0) == math.IsInf(float64(x), 0)
		} else if isFloat[S]() || isFloat[D]() {
			fits = fits && float64(x) < limit
		}
		if !fits {
			return i, fmt.Errorf("%v does not fit in %T", x, y)
		}
		*(*D)(out.at(i)) = y
	}
	return n, nil
}

// isInteger reports whether t is an integer with no text form, or points to one.
func isInteger(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr && !format.IsText(t)
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

func fromBytes(n *node, t reflect.Type) conversion {
	switch {
	case format.IsText(t) && (!isBytes(t) || is[*meta.StringType](n)):
		return fromText(t, func(v *vector, i int) string { return string(v.bytes(i)) })
	case t.Kind() == reflect.String:
		return shared[string](copyStrings)
	case isBytes(t) && t.Kind() == reflect.Slice:
		return conversion{convert: each(func(v *vector, i int) ([]byte, error) { return append([]byte{}, v.bytes(i)...), nil })}
	case isBytes(t):
		return conversion{convert: func(v *vector, first, n int, out target) (int, error) {
			for i := range n {
				b := v.bytes(first + i)
				if len(b) != t.Len() {
					return i, fmt.Errorf("%d bytes do not fit in %v", len(b), t)
				}
				copy(unsafe.Slice((*byte)(out.at(i)), len(b)), b)
			}
			return n, nil
		}}
	}
	return conversion{}
}

// copyStrings copies neighbouring values as one block.
func copyStrings(v *vector, first, n int, out target) (int, error) {
	if v.width > 0 {
		return each(func(v *vector, i int) (string, error) { return string(v.bytes(i)), nil })(v, first, n, out)
	}
	starts, gap := v.starts[first:first+n+1], v.gap
	for i := 0; i < n; {
		base, end := starts[i], n
		for end > i+1 && starts[end]-base > stringBlock {
			end = i + (end-i)/2
		}
		block := string(v.data[base:starts[end]])
		for ; i < end; i++ {
			*(*string)(out.at(i)) = block[starts[i]+gap-base : starts[i+1]-base]
		}
	}
	return n, nil
}

// fromText converts to a string, or to a type with an UnmarshalText method.
func fromText(t reflect.Type, text func(v *vector, i int) string) conversion {
	switch {
	case format.IsText(t):
		return conversion{convert: func(v *vector, first, n int, out target) (int, error) {
			for i := range n {
				p, s := reflect.NewAt(t, out.at(i)), text(v, first+i)
				p.Elem().SetZero()
				if err := p.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s)); err != nil {
					return i, fmt.Errorf("cannot read %.80q: %w", s, err)
				}
			}
			return n, nil
		}}
	case t.Kind() == reflect.String:
		return shared[string](each(func(v *vector, i int) (string, error) { return text(v, i), nil }))
	}
	return conversion{}
}
