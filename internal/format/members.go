package format

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Member is a field of a struct that has a column.
type Member struct {
	Name    string // in Go
	Tag     string // the column's name, if a tag gives it
	Options string // what follows the name in the tag
	Type    reflect.Type
	Offset  uintptr
}

// Members lists the exported fields of a struct, with those of embedded structs in their
// place. The tag of the first key may name a field's column, or skip the field with "-".
// The tags of the other keys may only name it.
func Members(t reflect.Type, keys ...string) []Member {
	var members []Member
	for f := range t.Fields() {
		m := Member{Name: f.Name, Type: f.Type, Offset: f.Offset}
		skipped := false
		for i, key := range keys {
			if tag := f.Tag.Get(key); tag == "-" {
				skipped = skipped || i == 0
			} else {
				m.takeTag(key, tag)
			}
		}
		switch {
		case skipped:
		case f.Anonymous && f.Type.Kind() == reflect.Struct && !IsTime(f.Type) && !IsText(f.Type):
			for _, inner := range Members(f.Type, keys...) {
				inner.Offset += f.Offset
				members = append(members, inner)
			}
		case f.IsExported(), f.Anonymous && f.Type.Kind() == reflect.Pointer:
			members = append(members, m)
		}
	}
	return members
}

func (m *Member) takeTag(key, tag string) {
	name, options, _ := strings.Cut(tag, ",")
	if key == "csv" { // whose names may hold commas
		name, options = strings.TrimSuffix(tag, ",omitempty"), ""
	}
	m.Tag, m.Options = cmp.Or(m.Tag, name), cmp.Or(m.Options, options)
}

// Column is the name of the member's column.
func (m Member) Column() string {
	if m.Tag != "" {
		return m.Tag
	}
	return m.Name
}

// HasOption reports whether the member's tag has an option, with or without arguments.
func (m Member) HasOption(name string) bool {
	return slices.ContainsFunc(strings.Split(m.Options, ","), func(o string) bool { return o == name || strings.HasPrefix(o, name+"(") })
}

// Matches returns the indexes of the names that the member matches, as a CSV header's would.
func (m Member) Matches(names []string) (hits []int) {
	exact, key := m.Tag != "" && slices.Contains(names, m.Tag), fold(m.Column())
	for i, name := range names {
		if exact && name == m.Tag || !exact && fold(name) == key {
			hits = append(hits, i)
		}
	}
	return hits
}

// IsTime reports whether t is time.Time, or is defined as it and has no text form of its own.
func IsTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()) && !IsText(t)
}

// IsText reports whether values of t are read by their own UnmarshalText method.
func IsText(t reflect.Type) bool {
	return t != reflect.TypeFor[time.Time]() && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
