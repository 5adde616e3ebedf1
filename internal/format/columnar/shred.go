package columnar

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"

	"github.com/brasa-engine/brasa/internal/format"
)

// A shredFunc gives each column below a value its entries, the first with this repetition level.
type shredFunc func(p unsafe.Pointer, rep int) error

// A shredder derives a schema from a Go type, and takes values of the type apart.
type shredder struct {
	leaves  []*leaf // in the schema's order
	pending int     // about the bytes that they hold
	copies  []byte  // of their bytes, which a row may change, or which may pin a read buffer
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
		l.values = slices.Grow(l.values, 1)[:len(l.values)+1]
		v := &l.values[len(l.values)-1]
		err := get(p, v)
		if at.def > 0 { // otherwise the column has no levels
			*v = v.Level(rep, at.def, l.index)
		}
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
			entries = append(entries, entry{value: v})
			if err := getKey(key.UnsafePointer(), &entries[len(entries)-1].key); err != nil {
				return err
			}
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
