package ship

import (
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"sort"
	"unsafe"
)

// A decoder reads one blob into its unit. It mirrors the encoder.
type decoder struct {
	*unit
	owner *Decoder
	data  []byte
	at    origin
	depth depth
}

// A unit is a decoded blob.
type unit struct {
	value   unsafe.Pointer
	objects []object // its own, without those of its parts
	count   int      // with those of its parts
	parts   []link
	watched
	cached
}

// A link is a unit's use of a part.
type link struct {
	*unit
	at         origin
	first, end int // the numbers that the part's objects have here
	own        int // how many of the user's own objects came before
}

func (u *unit) object(number int) object {
	for {
		i := sort.Search(len(u.parts), func(i int) bool { return u.parts[i].first > number }) - 1
		if i < 0 {
			return u.objects[number]
		}
		part := u.parts[i]
		if number >= part.end {
			return u.objects[part.own+number-part.end]
		}
		u, number = part.unit, number-part.first
	}
}

func corruption(what string) failure {
	return failure{errors.New("damaged encoding of a function: " + what)}
}

func (d *decoder) corrupt(what string) { panic(corruption(what)) }

// need checks that n items of the given least size can follow, before they are allocated.
func (d *decoder) need(n int, size uintptr) {
	if size > 0 && uintptr(n) > uintptr(len(d.data))/size {
		d.corrupt("too short")
	}
}

func (d *decoder) take(n int) []byte {
	d.need(n, 1)
	b := d.data[:n]
	d.data = d.data[n:]
	return b
}

func (d *decoder) tag() tag   { return tag(d.take(1)[0]) }
func (d *decoder) flag() bool { return d.take(1)[0] != 0 }
func (d *decoder) hash() Hash { return Hash(d.take(len(Hash{}))) }

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.corrupt("a bad number")
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) int() int {
	n := d.uint()
	if n > math.MaxInt {
		d.corrupt("a bad number")
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.int()
	if n < partSize {
		return string(d.take(n))
	}
	return unsafe.String((*byte)(d.items(layoutFor[byte](), n)), n)
}

// address reads an offset into the binary, at which size bytes must lie within a part.
func (d *decoder) address(part func(*image) extent, size uintptr) unsafe.Pointer {
	m, address := locate(d.uint())
	if m == &noImage || !part(m).holds(address, size) {
		d.corrupt("an offset outside the binary")
	}
	return imagePointer(address)
}

func (d *decoder) typ() *layout {
	return layoutOf(typeAt(d.address(typesPart, runtimeType.Size())))
}

func (d *decoder) within(o origin, f func()) {
	at := d.at
	d.at = o
	f()
	d.at = at
}

// root reads what survey.encode wrote as code.
func (d *decoder) root(l *layout) unsafe.Pointer {
	if d.flag() {
		d.part(unitKey{hash: d.hash()}, true, (*decoder).globals)
	}
	p := l.allocate(1)
	d.value(l, p)
	return p
}

// value decodes into the zero value at p.
func (d *decoder) value(l *layout, p unsafe.Pointer) {
	switch {
	case l.flat:
		d.values(l, p, 1)
	case l.special != nil:
		l.special.decode(d, l, p)
	case l.local != nil:
		if d.tag() != tagNil {
			d.corrupt(l.local.what)
		}
	case l.kind == reflect.String:
		*(*string)(p) = d.text()
	case l.kind == reflect.Struct:
		d.fields(l, p)
	case l.kind == reflect.Array:
		d.values(l.elem, p, l.typ.Len())
	case l.kind == reflect.Pointer:
		*(*unsafe.Pointer)(p) = d.block(l.elem, 1)
	case l.kind == reflect.Slice:
		if n := d.int(); n > 0 {
			*(*slice)(p) = slice{d.items(l.elem, n), n, n}
		} else if d.flag() {
			*(*[]struct{})(p) = []struct{}{}
		}
	case l.kind == reflect.Map:
		*(*unsafe.Pointer)(p) = d.mapOf(l)
	case l.kind == reflect.Interface:
		d.iface(l, p)
	default:
		*(*unsafe.Pointer)(p) = d.function(l)
	}
}

func (d *decoder) values(l *layout, p unsafe.Pointer, n int) {
	if size := uintptr(n) * l.size; l.flat {
		copy(bytesAt(p, size), d.take(int(size)))
	} else if l.least > 0 {
		for i := range n {
			d.value(l, l.index(p, i))
		}
	}
}

func (d *decoder) fields(l *layout, p unsafe.Pointer) { d.someFields(l.fields, p) }

func (d *decoder) someFields(fields []field, p unsafe.Pointer) {
	for _, f := range fields {
		d.value(f.layout, unsafe.Add(p, f.offset))
	}
}

// items is block where nil is not allowed.
func (d *decoder) items(elem *layout, n int) unsafe.Pointer {
	p := d.block(elem, n)
	if p == nil {
		d.corrupt("a length without items")
	}
	return p
}

func (d *decoder) block(elem *layout, n int) unsafe.Pointer {
	if elem.size > 0 && uintptr(n) > math.MaxInt/elem.size {
		d.corrupt("a bad length")
	}
	size := uintptr(n) * elem.size
	switch t := d.tag(); t {
	case tagStatic:
		return d.address(wholeImage, size)
	case tagInside:
		outer, count := d.typ(), d.int()
		p, offset := d.items(outer, count), uintptr(d.int())
		if !(extent{0, uintptr(count) * outer.size}).holds(offset, size) {
			d.corrupt("a pointer outside its object")
		}
		return unsafe.Add(p, offset)
	default:
		form := object{elem: elem, n: n}
		return d.reference(t, form, func(d *decoder) unsafe.Pointer {
			d.need(n, elem.least)
			p := d.allocate(form)
			d.values(elem, p, n)
			return p
		})
	}
}

func (d *decoder) mapOf(l *layout) unsafe.Pointer {
	return d.reference(d.tag(), l.mapAt(nil), func(d *decoder) unsafe.Pointer { return d.entries(l) })
}

// reference reads an object of the given form, which has no address yet. body reads a new
// one, and must number it before anything that it refers to.
func (d *decoder) reference(t tag, form object, body func(*decoder) unsafe.Pointer) (p unsafe.Pointer) {
	switch t {
	case tagNil:
	case tagNew:
		d.depth.descend(func() { p = body(d) })
	case tagPart:
		p = d.part(unitKey{hash: d.hash(), form: form}, true, body)
	case tagAgain:
		back := d.int()
		if back < 1 || back > d.count {
			d.corrupt("a reference to no object")
		}
		o := d.object(d.count - back)
		if p, form.p = o.p, o.p; o != form {
			d.corrupt("a reference to an object of another type")
		}
	default:
		d.corrupt("a reference of unknown form")
	}
	return p
}

// allocate makes, numbers and watches an object.
func (d *decoder) allocate(o object) unsafe.Pointer {
	o.p = o.elem.allocate(o.n)
	d.number(o)
	d.watch(region{o.elem, o.p, o.n})
	return o.p
}

func (d *decoder) number(o object) {
	d.objects = append(d.objects, o)
	d.count++
}

// part returns the value of a part, which body reads unless it is cached. If numbered, what
// follows may refer to the part's objects.
func (d *decoder) part(key unitKey, numbered bool, body func(*decoder) unsafe.Pointer) unsafe.Pointer {
	var u *unit
	d.depth.descend(func() { u = d.owner.load(key, d.depth, body) })
	first := d.count
	if numbered {
		d.count += u.count
	}
	d.parts = append(d.parts, link{u, d.at, first, d.count, len(d.objects)})
	return u.value
}

func (d *decoder) iface(l *layout, p unsafe.Pointer) {
	switch d.tag() {
	case tagNil:
	case tagSentinel:
		l.value(p).Set(d.sentinel())
	case tagReceived:
		l.value(p).Set(d.received())
	case tagNew:
		held := d.typ()
		d.need(1, held.least)
		value := held.allocate(1)
		o, _ := d.at.enter(held)
		d.within(o, func() { d.value(held, value) })
		l.value(p).Set(held.value(value))
	default:
		d.corrupt("an interface of unknown form")
	}
}
