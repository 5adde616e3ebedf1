package columnar

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"
	"uuid"

	pq "github.com/parquet-go/parquet-go"

	"github.com/brasa-engine/brasa/internal/format"
)

// A shredFunc gives each column below a value its entries, the first with this repetition level.
type shredFunc func(p unsafe.Pointer, rep int) error

// A shredder derives a schema from a Go type, and takes values of the type apart.
type shredder struct {
	leaves  []*leaf // in the schema's order
	pending int     // about the bytes that they hold
	copies  []byte  // of what a row may change
}

type leaf struct {
	index  int
	values []pq.Value
}

// levels are those of a value that is present.
type levels struct{ def, rep int }

// absent returns a function that gives the columns from the first on an entry with no value.
func (s *shredder) absent(first, def int) func(rep int) {
	leaves := s.leaves[first:]
	return func(rep int) {
		for _, l := range leaves {
			l.values = append(l.values, pq.NullValue().Level(rep, def, l.index))
		}
		s.pending += 8 * len(leaves)
	}
}

// A group keeps its fields in order, which parquet-go's own would sort by name.
type group struct {
	pq.Group
	fields []pq.Field
}

func (g group) Fields() []pq.Field { return g.fields }

func (s *shredder) record(members []format.Member, at levels) (pq.Node, shredFunc, error) {
	g, shreds := group{Group: pq.Group{}}, make([]shredFunc, len(members))
	for i, m := range members {
		o, _ := optionsOf(m) // Check has seen them
		n, shred, err := s.value(m.Type, o, at)
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", m.Name, err)
		}
		g.Group[m.Column()], shreds[i] = n, shred
		g.fields = append(g.fields, pq.Group{m.Column(): n}.Fields()[0])
	}
	return g, func(p unsafe.Pointer, rep int) error {
		for i, shred := range shreds {
			if err := shred(unsafe.Add(p, members[i].Offset), rep); err != nil {
				return fmt.Errorf("field %s: %w", members[i].Name, err)
			}
		}
		return nil
	}, nil
}

// value makes what can be nil optional.
func (s *shredder) value(t reflect.Type, o options, at levels) (pq.Node, shredFunc, error) {
	if !nilable(t) {
		return s.present(t, o, at)
	}
	first, pointer := len(s.leaves), t.Kind() == reflect.Pointer
	if pointer {
		t = t.Elem()
	}
	n, shred, err := s.present(t, o, levels{at.def + 1, at.rep})
	if err != nil {
		return nil, nil, err
	}
	null := s.absent(first, at.def)
	return pq.Optional(n), func(p unsafe.Pointer, rep int) error {
		to := *(*unsafe.Pointer)(p) // the first word of a slice or a map too
		if to == nil {
			null(rep)
			return nil
		} else if pointer {
			p = to
		}
		return shred(p, rep)
	}, nil
}

func (s *shredder) present(t reflect.Type, o options, at levels) (pq.Node, shredFunc, error) {
	switch scalar := format.IsText(t) || isBytes(t); {
	case isRecord(t):
		return s.record(format.Members(t, TagKeys...), at)
	case t.Kind() == reflect.Map && !scalar:
		return s.mapping(t, o, at)
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && !scalar:
		return s.list(t, o, at)
	}
	n, get, err := s.scalar(t, o)
	l := &leaf{index: len(s.leaves)}
	s.leaves = append(s.leaves, l)
	return n, func(p unsafe.Pointer, rep int) error {
		v, err := get(p)
		l.values = append(l.values, v.Level(rep, at.def, l.index))
		s.pending += 8
		return err
	}, err
}

func (s *shredder) list(t reflect.Type, o options, at levels) (pq.Node, shredFunc, error) {
	first, inner := len(s.leaves), levels{at.def + 1, at.rep + 1}
	element, shred, err := s.value(t.Elem(), o, inner)
	if err != nil {
		return nil, nil, err
	}
	empty, size, length := s.absent(first, at.def), t.Elem().Size(), -1
	if t.Kind() == reflect.Array {
		length = t.Len()
	}
	return pq.List(element), func(p unsafe.Pointer, rep int) error {
		elements, n := target{p, size}, length
		if n < 0 {
			header := *(*[]struct{})(p)
			elements.base, n = unsafe.Pointer(unsafe.SliceData(header)), len(header)
		}
		if n == 0 {
			empty(rep)
		}
		for i := range n {
			if err := shred(elements.at(i), rep); err != nil {
				return err
			}
			rep = inner.rep
		}
		return nil
	}, nil
}

// mapping writes the entries in the order of their keys, so that a file does not depend on
// the order of a map's iteration.
func (s *shredder) mapping(t reflect.Type, o options, at levels) (pq.Node, shredFunc, error) {
	first, inner := len(s.leaves), levels{at.def + 1, at.rep + 1}
	if k := t.Key(); isRecord(k) || k.Kind() == reflect.Array && !isBytes(k) && !format.IsText(k) {
		return nil, nil, fmt.Errorf("the keys of %v are not single values", t)
	}
	keyNode, getKey, err := s.scalar(t.Key(), options{})
	if err != nil {
		return nil, nil, err
	}
	keys := &leaf{index: first}
	s.leaves = append(s.leaves, keys)
	valueNode, shred, err := s.value(t.Elem(), o, inner)
	if err != nil {
		return nil, nil, err
	}
	type entry struct {
		key   pq.Value
		value reflect.Value
	}
	var entries []entry
	empty, order, key, value := s.absent(first, at.def), keyNode.Type(), reflect.New(t.Key()), reflect.New(t.Elem())
	return pq.Map(keyNode, valueNode), func(p unsafe.Pointer, rep int) error {
		entries = entries[:0]
		for k, v := range reflect.NewAt(t, p).Elem().Seq2() {
			key.Elem().Set(k)
			stored, err := getKey(key.UnsafePointer())
			if err != nil {
				return err
			}
			entries = append(entries, entry{stored, v})
		}
		if len(entries) == 0 {
			empty(rep)
		}
		slices.SortFunc(entries, func(a, b entry) int { return order.Compare(a.key, b.key) })
		for _, e := range entries {
			keys.values = append(keys.values, e.key.Level(rep, inner.def, keys.index))
			s.pending += 8
			value.Elem().Set(e.value)
			if err := shred(value.UnsafePointer(), rep); err != nil {
				return err
			}
			rep = inner.rep
		}
		return nil
	}, nil
}

// A getFunc returns the stored form of the value at p.
type getFunc func(p unsafe.Pointer) (pq.Value, error)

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
		return dictionary(pq.String()), func(p unsafe.Pointer) (pq.Value, error) {
			text, err := reflect.NewAt(t, p).Interface().(encoding.TextMarshaler).MarshalText()
			return pq.ByteArrayValue(s.copy(text)), cmp.Or(err, checkUTF8(text))
		}, nil
	case kind == reflect.String:
		return dictionary(pq.String()), func(p unsafe.Pointer) (pq.Value, error) {
			text := unsafe.Slice(unsafe.StringData(*(*string)(p)), len(*(*string)(p)))
			s.pending += len(text)
			return pq.ByteArrayValue(text), checkUTF8(text)
		}, nil
	case kind == reflect.Slice:
		return pq.Encoded(pq.Leaf(pq.ByteArrayType), &pq.Plain), func(p unsafe.Pointer) (pq.Value, error) {
			return pq.ByteArrayValue(s.copy(*(*[]byte)(p))), nil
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
	return func(p unsafe.Pointer) (pq.Value, error) {
		return pq.FixedLenByteArrayValue(s.copy(unsafe.Slice((*byte)(p), n))), nil
	}
}

var numberColumns = map[reflect.Kind]struct {
	node pq.Node
	get  getFunc
}{
	reflect.Bool:    {pq.Leaf(pq.BooleanType), func(p unsafe.Pointer) (pq.Value, error) { return pq.BooleanValue(*(*bool)(p)), nil }},
	reflect.Float32: {pq.Leaf(pq.FloatType), func(p unsafe.Pointer) (pq.Value, error) { return pq.FloatValue(*(*float32)(p)), nil }},
	reflect.Float64: {pq.Leaf(pq.DoubleType), func(p unsafe.Pointer) (pq.Value, error) { return pq.DoubleValue(*(*float64)(p)), nil }},
	reflect.Int8:    {pq.Int(8), getInt32[int8]},
	reflect.Int16:   {pq.Int(16), getInt32[int16]},
	reflect.Int32:   {pq.Int(32), getInt32[int32]},
	reflect.Int64:   {pq.Int(64), getInt64},
	reflect.Uint8:   {pq.Uint(8), getInt32[uint8]},
	reflect.Uint16:  {pq.Uint(16), getInt32[uint16]},
	reflect.Uint32:  {pq.Uint(32), getInt32[uint32]},
	reflect.Uint64:  {pq.Uint(64), getInt64},
}

func getInt32[N number](p unsafe.Pointer) (pq.Value, error) {
	return pq.Int32Value(int32(*(*N)(p))), nil
}
func getInt64(p unsafe.Pointer) (pq.Value, error) { return pq.Int64Value(*(*int64)(p)), nil }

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
	return pq.Decimal(o.scale, o.precision, stored), func(p unsafe.Pointer) (_ pq.Value, err error) {
		x := reflect.NewAt(t, p).Elem().Int()
		if x >= limit || x <= -limit {
			err = fmt.Errorf("%d has more than %d digits", x, o.precision)
		}
		if o.precision <= 9 {
			return pq.Int32Value(int32(x)), err
		}
		return pq.Int64Value(x), err
	}, nil
}

// instant stores nanoseconds unless the tag asks for less, so that no time is rounded unasked.
func instant(o options) (pq.Node, getFunc) {
	if o.date {
		return pq.Date(), func(p unsafe.Pointer) (_ pq.Value, err error) {
			year, month, day := (*time.Time)(p).Date()
			days := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
			if days != int64(int32(days)) {
				err = fmt.Errorf("the year %d is out of a date's range", year)
			}
			return pq.Int32Value(int32(days)), err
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
	return pq.Timestamp(unit), func(p unsafe.Pointer) (_ pq.Value, err error) {
		t := *(*time.Time)(p)
		if seconds := t.Unix(); seconds >= limit || seconds < -limit {
			err = fmt.Errorf("%v is out of the timestamp's range%s", t, advice)
		}
		return pq.Int64Value(ticks(t)), err
	}
}
