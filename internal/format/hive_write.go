package format

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// maxNameBytes is the longest name that the usual file systems allow.
const maxNameBytes = 255

// ErrDecimalInPath refuses an integer that counts fractions, since a name would be taken for whole units.
var ErrDecimalInPath = errors.New("a directory's name cannot hold an integer that is tagged as a decimal: make the field a string")

// A Split names the key=value directory of a row, for one goroutine.
type Split struct {
	// Fields are the Go names of the fields that it uses.
	Fields []string

	row  unsafe.Pointer
	keys []splitKey
	text []byte
}

type splitKey struct {
	cell.Encoder
	prefix string // key=
	offset uintptr
	time   bool
	date   bool // of the time, in its own zone, is all that counts
}

// BindSplit returns the Split of what row points to. A name is that of a field or of its
// column, which the first of the tags that it has may give.
func BindSplit(row any, names, tags []string) (*Split, error) {
	v := reflect.ValueOf(row)
	t := v.Type().Elem()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("SplitBy: %v is not a struct, so it has no fields", t)
	}
	s, members := &Split{row: v.UnsafePointer()}, Members(t, tags...)
	for _, name := range names {
		i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
		if i < 0 {
			i = slices.IndexFunc(members, func(m Member) bool { return fold(m.Column()) == fold(name) || fold(m.Name) == fold(name) })
		}
		if i < 0 {
			return nil, fmt.Errorf("SplitBy: %v has no field or column %q", t, name)
		}
		if err := s.add(members[i]); err != nil {
			return nil, fmt.Errorf("SplitBy: field %s: %w", members[i].Name, err)
		}
	}
	if len(s.keys) == len(members) {
		return nil, fmt.Errorf("SplitBy: no field of %v is left for the files", t)
	}
	return s, nil
}

func (s *Split) add(m Member) error {
	if slices.Contains(s.Fields, m.Name) {
		return errors.New("it is named twice")
	}
	if m.HasOption("decimal") {
		return ErrDecimalInPath
	}
	decoder, ok := cell.NewDecoder(m.Type)
	if !ok {
		return fmt.Errorf("a directory's name cannot hold a %v", m.Type)
	}
	e, err := decoder.Encoder()
	key := m.Column()
	prefix := escapeName(nil, []byte(key), hidden(key))
	isTime := IsTime(m.Type) || e.Optional && IsTime(m.Type.Elem())
	s.Fields, s.keys = append(s.Fields, m.Name), append(s.keys, splitKey{e, string(prefix) + "=", m.Offset, isTime, m.HasOption("date")})
	return err
}

// Append appends the directory of the row, with slashes between its names.
func (s *Split) Append(b []byte) (_ []byte, err error) {
	for i := range s.keys {
		if i > 0 {
			b = append(b, '/')
		}
		start := len(b)
		if b, err = s.appendName(b, &s.keys[i]); err != nil {
			return b, fmt.Errorf("SplitBy: field %s: %w", s.Fields[i], err)
		}
		if len(b)-start > maxNameBytes {
			return b, fmt.Errorf("SplitBy: field %s: the directory %.60s... has a name of over %d bytes", s.Fields[i], b[start:], maxNameBytes)
		}
	}
	return b, nil
}

func (s *Split) appendName(b []byte, k *splitKey) (_ []byte, err error) {
	b = append(b, k.prefix...)
	p := unsafe.Add(s.row, k.offset)
	if k.Optional {
		if p = *(*unsafe.Pointer)(p); p == nil {
			return append(b, hiveNull...), nil
		}
	}
	if k.time { // one instant has one directory
		t := (*time.Time)(p).UTC()
		if k.date {
			year, month, day := (*time.Time)(p).Date()
			t = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		}
		layout := "2006-01-02 15:04:05.999999999"
		if t.Year() < 0 || t.Year() > 9999 {
			return b, fmt.Errorf("the year of %v is not from 0 to 9999", t)
		} else if t.Truncate(24 * time.Hour).Equal(t) {
			layout = time.DateOnly
		}
		s.text = t.AppendFormat(s.text[:0], layout)
	} else if s.text, err = k.Append(s.text[:0], p); err != nil {
		return b, err
	}
	if len(s.text) == 0 && !k.Optional { // as Hive and Spark do, which refuse an empty value
		return append(b, hiveNull...), nil
	}
	nullLike := string(s.text) == hiveNull || len(s.text) == 4 && strings.EqualFold(string(s.text), "NULL")
	return escapeName(b, s.text, nullLike), nil
}

// hiveEscapes is what Hive escapes on any system, besides control characters.
var hiveEscapes = func() (set [256]bool) {
	for _, c := range "\"#%'*/:=?\\{[]^ <>|\x7f" {
		set[c] = true
	}
	return set
}()

// escapeName appends text with %XX for what a name must not hold, and on request for its
// first byte. Windows would drop a final dot.
func escapeName(b, text []byte, first bool) []byte {
	const hex = "0123456789ABCDEF"
	valid := utf8.Valid(text)
	for i, c := range text {
		if c < ' ' || hiveEscapes[c] || c >= utf8.RuneSelf && !valid || first && i == 0 || c == '.' && i == len(text)-1 {
			b = append(b, '%', hex[c>>4], hex[c&15])
		} else {
			b = append(b, c)
		}
	}
	return b
}
