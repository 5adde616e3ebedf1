package columnar

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/brasa-engine/brasa/internal/format"
)

var (
	errNull   = errors.New("the value is null: make the field a pointer to read that as nil")
	errLevels = damaged("its nesting does not agree with the other columns'")
)

// A readFunc takes the entries of one value from its columns, and stores the value.
type readFunc func(out unsafe.Pointer) error

// A binder matches Go types with parts of a schema, and collects the columns that they need.
type binder struct{ columns []*column }

// match returns the child of a group that a field takes, or nil.
func match(group *node, m format.Member) (*node, error) {
	switch hits := m.Matches(group.names()); len(hits) {
	case 0:
		return nil, nil
	case 1:
		return group.children[hits[0]], nil
	default:
		return nil, fmt.Errorf("columns %q and %q both match field %s: give it a `parquet:\"name\"` tag that spells one exactly",
			group.children[hits[0]].path, group.children[hits[1]].path, m.Name)
	}
}

func missing(group *node, m format.Member) error {
	names := group.names()
	if len(names) > 30 {
		names = append(names[:30], "...")
	}
	return fmt.Errorf("no column for %s among %s: rename the field, or name its column with a `parquet:\"name\"` tag",
		strings.TrimPrefix(group.path+"."+m.Column(), "."), strings.Join(names, ", "))
}

func mismatch(n *node, t reflect.Type) error {
	return n.blame(fmt.Errorf("%s cannot be read into %v", n.describe(), t))
}

func (b *binder) leaf(n *node, t reflect.Type, o options) (*column, error) {
	if o.precision > 0 && isInteger(t) && !is[*meta.DecimalType](n) && !is[*meta.NullType](n) {
		return nil, n.blame(fmt.Errorf("%s is not a decimal, so it could count whole units or fractions: read it without the decimal tag", n.describe()))
	}
	c := &column{node: n, conversion: conversionFor(n, t, o), slice: reflect.SliceOf(t)}
	if c.convert == nil {
		return nil, mismatch(n, t)
	}
	b.columns = append(b.columns, c)
	return c, nil
}

func nilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

// field reads a child of a group, which may be null or repeated.
func (b *binder) field(n *node, t reflect.Type, o options) (readFunc, error) {
	if n.repeated() {
		return b.list(n, n, t, o)
	}
	first := len(b.columns)
	read, err := b.value(n, t, o)
	if err != nil || !n.optional() {
		return read, err
	}
	columns := span(b.columns[first:])
	return func(out unsafe.Pointer) error {
		switch absent, err := columns.skipAbsent(n); {
		case err != nil:
			return err
		case !absent:
			return read(out)
		case !nilable(t):
			return n.blame(errNull)
		}
		reflect.NewAt(t, out).Elem().SetZero()
		return nil
	}, nil
}

// value reads one instance of n that is present.
func (b *binder) value(n *node, t reflect.Type, o options) (readFunc, error) {
	wraps := len(n.children) == 1 && n.children[0].repeated()
	switch {
	case t.Kind() == reflect.Pointer:
		read, err := b.value(n, t.Elem(), o)
		return func(out unsafe.Pointer) error {
			p := reflect.New(t.Elem()).UnsafePointer()
			*(*unsafe.Pointer)(out) = p
			return read(p)
		}, err
	case n.leaf():
		c, err := b.leaf(n, t, o)
		return func(out unsafe.Pointer) error { return c.blame(c.one(out)) }, err
	case wraps && t.Kind() == reflect.Map && len(n.children[0].children) == 2:
		return b.mapping(n.children[0], n.children[0], t, o)
	case wraps && (is[*meta.ListType](n) || is[*meta.MapType](n)):
		// Older writers repeat the element itself.
		repeated, element := n.children[0], n.children[0]
		if len(repeated.children) == 1 && !repeated.children[0].repeated() && repeated.Name != "array" && repeated.Name != n.Name+"_tuple" {
			element = repeated.children[0]
		}
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
			return b.list(repeated, element, t, o)
		} else if t.Kind() == reflect.Map && slices.Equal(element.names(), []string{"key", "value"}) {
			return b.mapping(repeated, element, t, o) // as Polars writes a map
		}
	case isRecord(t):
		return b.record(n, t)
	}
	return nil, mismatch(n, t)
}

func (c *column) one(out unsafe.Pointer) error {
	if err := c.load(); err != nil {
		return err
	}
	if c.level() != c.def {
		return errLevels
	}
	c.entry++
	_, err := c.values(1, target{base: out})
	return err
}

func (b *binder) record(n *node, t reflect.Type) (readFunc, error) {
	members := format.Members(t, TagKeys...)
	reads := make([]readFunc, len(members))
	for i, m := range members {
		child, err := match(n, m)
		if err != nil {
			return nil, err
		} else if child == nil {
			return nil, missing(n, m)
		}
		o, _ := optionsOf(m) // Check has seen them
		if reads[i], err = b.field(child, m.Type, o); err != nil {
			return nil, err
		}
	}
	return func(out unsafe.Pointer) error {
		for i, read := range reads {
			if err := read(unsafe.Add(out, members[i].Offset)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// A span is the columns under one node. The first tells the shape of them all.
type span []*column

// skipAbsent passes the next entry of each column if it says that n is not there.
func (s span) skipAbsent(n *node) (absent bool, err error) {
	for i, c := range s {
		if err := c.load(); err != nil {
			return false, c.blame(err)
		}
		if present := c.level() >= n.def; present && i == 0 {
			return false, nil
		} else if present {
			return false, c.blame(errLevels)
		}
		c.entry++
	}
	return true, nil
}

// continues reports whether another instance of a repeated node follows in the same list.
func (s span) continues(n *node) (bool, error) {
	c := s[0]
	if !c.more() {
		return false, nil
	}
	if err := c.load(); err != nil {
		return false, c.blame(err)
	}
	return c.reps[c.entry] == uint32(n.rep), nil
}

// ahead counts the instances of a repeated node that this page has for the current list.
func (s span) ahead(n *node) int {
	c, count := s[0], 1
	for _, level := range c.reps[c.entry+1 : c.count] {
		if level < uint32(n.rep) {
			break
		} else if level == uint32(n.rep) {
			count++
		}
	}
	return count
}

// list reads the instances of a repeated node into a slice or an array.
func (b *binder) list(repeated, element *node, t reflect.Type, o options) (readFunc, error) {
	if t.Kind() == reflect.Array {
		return b.array(repeated, element, t, o)
	} else if t.Kind() != reflect.Slice {
		return nil, repeated.blame(fmt.Errorf("a list cannot be read into %v", t))
	}
	first, bind := len(b.columns), b.field
	if element == repeated {
		bind = b.value
	}
	read, err := bind(element, t.Elem(), o)
	if err != nil {
		return nil, err
	}
	columns, empty, size := span(b.columns[first:]), reflect.MakeSlice(t, 0, 0), t.Elem().Size()
	plain := element.leaf() && t.Elem().Kind() != reflect.Pointer && element.rep == repeated.rep
	return func(out unsafe.Pointer) error {
		list := reflect.NewAt(t, out).Elem()
		list.Set(empty)
		absent, err := columns.skipAbsent(repeated)
		for more := !absent; more && err == nil; more, err = columns.continues(repeated) {
			have, n := list.Len(), columns.ahead(repeated)
			list.Grow(n)
			list.SetLen(have + n)
			to := target{list.UnsafePointer(), size}.from(have)
			if c := columns[0]; plain && c.present(n) == n {
				c.entry += n
				if _, err := c.values(n, to); err != nil {
					return c.blame(err)
				}
				continue
			}
			for i := range n {
				if err := read(to.at(i)); err != nil {
					return err
				}
			}
		}
		return err
	}, nil
}

func (b *binder) array(repeated, element *node, t reflect.Type, o options) (readFunc, error) {
	list := reflect.New(reflect.SliceOf(t.Elem()))
	read, err := b.list(repeated, element, list.Type().Elem(), o)
	return func(out unsafe.Pointer) error {
		if err := read(list.UnsafePointer()); err != nil {
			return err
		}
		if n := list.Elem().Len(); n != t.Len() {
			return repeated.blame(fmt.Errorf("a list of %d does not fit in %v", n, t))
		}
		reflect.Copy(reflect.NewAt(t, out).Elem(), list.Elem())
		return nil
	}, err
}

func (b *binder) mapping(pairs, pair *node, t reflect.Type, o options) (readFunc, error) {
	first := len(b.columns)
	readKey, err := b.field(pair.children[0], t.Key(), options{})
	if err != nil {
		return nil, err
	}
	readValue, err := b.field(pair.children[1], t.Elem(), o)
	columns, key, value := span(b.columns[first:]), reflect.New(t.Key()), reflect.New(t.Elem())
	return func(out unsafe.Pointer) error {
		m := reflect.MakeMap(t)
		reflect.NewAt(t, out).Elem().Set(m)
		absent, err := columns.skipAbsent(pairs)
		for more := !absent; more && err == nil; more, err = columns.continues(pairs) {
			if err := readKey(key.UnsafePointer()); err != nil {
				return err
			}
			if err := readValue(value.UnsafePointer()); err != nil {
				return err
			}
			m.SetMapIndex(key.Elem(), value.Elem())
		}
		return err
	}, err
}
