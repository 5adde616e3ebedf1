package ship

import (
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"time"
	"unique"
	"unsafe"
)

// A special is the encoding of a type whose fields would not mean the same elsewhere.
type special struct {
	encode func(*encoder, *layout, unsafe.Pointer)
	decode func(*decoder, *layout, unsafe.Pointer)
}

func specialFor(t reflect.Type) *special {
	switch t {
	case reflect.TypeFor[time.Time]():
		return &special{encodeTime, (*decoder).fields}
	case reflect.TypeFor[strings.Replacer]():
		return &special{encodeReplacer, decodeReplacer}
	case reflect.TypeFor[netip.Addr]():
		return asString(func(a netip.Addr) string {
			b, _ := a.MarshalBinary() // never fails
			return string(b)
		}, func(s string) (a netip.Addr) {
			check(a.UnmarshalBinary([]byte(s)))
			return a
		})
	case reflect.TypeFor[unique.Handle[string]]():
		return asString(unique.Handle[string].Value, unique.Make[string])
	}
	if typeName(t) == enginePath+"/internal/ship.Frozen" {
		return &special{encodeFrozen, decodeFrozen}
	}
	return nil
}

// asString carries a type that holds interned pointers, which each process makes for itself.
func asString[T comparable](format func(T) string, parse func(string) T) *special {
	return &special{
		func(e *encoder, _ *layout, p unsafe.Pointer) {
			if v := *(*T)(p); e.flag(v != *new(T)) {
				e.text(format(v))
			}
		},
		func(d *decoder, _ *layout, p unsafe.Pointer) {
			if d.flag() {
				*(*T)(p) = parse(d.text())
			}
		},
	}
}

// encodeTime drops the monotonic reading, which counts from the start of this process.
func encodeTime(e *encoder, l *layout, p unsafe.Pointer) {
	t := (*time.Time)(p).Round(0)
	e.fields(l, unsafe.Pointer(&t))
}

// A Replacer builds its tables on first use and forgets its arguments, so the tables travel.
func encodeReplacer(e *encoder, l *layout, p unsafe.Pointer) {
	(*strings.Replacer)(p).Replace("")
	tables := l.field("r")
	e.value(tables.layout, unsafe.Add(p, tables.offset))
}

func decodeReplacer(d *decoder, l *layout, p unsafe.Pointer) {
	tables := l.field("r")
	d.value(tables.layout, unsafe.Add(p, tables.offset))
	(*sync.Once)(unsafe.Add(p, l.field("once").offset)).Do(func() {})
}

func (l *layout) field(name string) field {
	for _, f := range l.fields {
		if f.name == name {
			return f
		}
	}
	panic(failure{origin{name: l.typ.String()}.refuse("this release of Go lays it out in a new way: " + withAdvice)})
}
