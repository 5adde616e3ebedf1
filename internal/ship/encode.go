package ship

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A Hash is the SHA-256 of a blob's data.
type Hash [32]byte

// A Blob is an encoded value.
type Blob struct {
	Hash Hash
	Data []byte
	// Parts are the blobs that Data names by hash, and may have parts themselves. Large values
	// are parts, so that they stay the same when small ones beside them change.
	Parts []*Blob
}

// partSize is the length from which an encoding becomes a part.
const partSize = 64 << 10

// A tag says in which form a pointer, map, interface or function follows.
type tag byte

const (
	tagNil      tag = iota
	tagNew          // the value
	tagPart         // the hash of the part that holds it
	tagAgain        // how many objects ago it came
	tagInside       // the object that it lies within, and its offset there
	tagStatic       // its offset in the binary
	tagSentinel     // the offset of the variable that holds this error
	tagReceived     // the key of the variable in which this error was received
	tagClosure      // code, and what each word points to
	tagMethod       // a recipe
	tagOnce         // the results of a sync.OnceValue
	tagWith         // the hash of the part that holds a recipe
)

// An object is memory that can be referred to more than once: n values in a row, or a map.
// Encoder and decoder number objects in the order they meet them.
type object struct {
	p    unsafe.Pointer
	key  *layout // nil unless it is a map
	elem *layout
	n    int
	only *Capture // if not nil, the object has only the fields that this capture reads
}

// mapAt describes a map by its key and element, whatever its type is called.
func (l *layout) mapAt(p unsafe.Pointer) object { return object{p: p, key: l.key, elem: l.elem} }

type encoder struct {
	*survey
	buf   []byte
	parts []*Blob

	objects []object
	numbers map[object]int
	oldest  int // the lowest number that the current object has referred back to

	at      origin
	path    []string // the fields followed from at
	depth   depth
	onces   []unsafe.Pointer // the states of the sync.OnceValues being encoded
	private bool             // comparing, and within a struct of a package that is not lifted
}

func newEncoder(s *survey) *encoder {
	return &encoder{survey: s, numbers: map[object]int{}, oldest: math.MaxInt}
}

func (e *encoder) tag(t tag)     { e.buf = append(e.buf, byte(t)) }
func (e *encoder) uint(n uint64) { e.buf = binary.AppendUvarint(e.buf, n) }
func (e *encoder) int(n int)     { e.uint(uint64(n)) }

func (e *encoder) flag(set bool) bool {
	if e.int(0); set {
		e.buf[len(e.buf)-1] = 1
	}
	return set
}

func (e *encoder) text(s string) {
	if e.int(len(s)); len(s) < partSize {
		e.buf = append(e.buf, s...)
	} else {
		e.block(layoutFor[byte](), unsafe.Pointer(unsafe.StringData(s)), len(s))
	}
}

func (e *encoder) part(b *Blob) {
	e.buf = append(e.buf, b.Hash[:]...)
	e.parts = append(e.parts, b)
}

func (e *encoder) refuse(reason string) { panic(failure{e.at.refuse(reason)}) }

// within calls f with o as the variable that refusals name.
func (e *encoder) within(o origin, f func()) {
	at, path := e.at, e.path
	e.at, e.path = o, nil
	f()
	e.at, e.path = at, path
}

func (e *encoder) value(l *layout, p unsafe.Pointer) {
	switch {
	case l.flat:
		e.values(l, p, 1)
	case l.special != nil:
		l.special.encode(e, l, p)
	case l.local != nil:
		e.localValue(l, p)
	case l.kind == reflect.String:
		e.text(*(*string)(p))
	case l.kind == reflect.Struct:
		e.fields(l, p)
	case l.kind == reflect.Array:
		e.values(l.elem, p, l.typ.Len())
	case l.kind == reflect.Pointer:
		e.block(l.elem, *(*unsafe.Pointer)(p), 1)
	case l.kind == reflect.Slice:
		s := (*slice)(p)
		if e.int(s.len); s.len > 0 {
			e.block(l.elem, s.data, s.len)
		} else {
			e.flag(s.data != nil)
		}
	case l.kind == reflect.Map:
		e.reference(l.mapAt(*(*unsafe.Pointer)(p)), func() { e.entries(l, p) })
	case l.kind == reflect.Interface:
		e.iface(l, p)
	default:
		if closure := *(*unsafe.Pointer)(p); !e.once(l, closure) {
			e.function(closure)
		}
	}
}

func (e *encoder) values(l *layout, p unsafe.Pointer, n int) {
	if !l.flat {
		for i := range n {
			e.value(l, l.index(p, i))
		}
		return
	}
	start := len(e.buf)
	e.buf = append(e.buf, bytesAt(p, uintptr(n)*l.size)...)
	if l.dense() {
		return
	}
	for rest := e.buf[start:]; len(rest) > 0; rest = rest[l.size:] {
		var gap uintptr
		for _, s := range l.spans {
			clear(rest[gap:s.start])
			gap = s.end
		}
		clear(rest[gap:l.size])
	}
}

func (e *encoder) fields(l *layout, p unsafe.Pointer) {
	outer := e.private
	e.private = e.comparing && l.foreign()
	e.someFields(l, l.fields, p)
	e.private = outer
}

// someFields encodes fields of the struct l. A mutex in one of the program's own structs arrives
// unlocked: what it guards is read-only there, like all that travels.
func (e *encoder) someFields(l *layout, fields []field, p unsafe.Pointer) {
	if l.guarded {
		defer hold(fields, p)()
	}
	for _, f := range fields {
		if l.guarded && f.isMutex() && !l.foreign() {
			e.tag(tagNil)
			continue
		}
		e.path = append(e.path, f.name)
		e.value(f.layout, unsafe.Add(p, f.offset))
		e.path = e.path[:len(e.path)-1]
	}
}

func (e *encoder) localValue(l *layout, p unsafe.Pointer) {
	switch {
	case l.kind != reflect.Struct && *(*unsafe.Pointer)(p) == nil:
		e.tag(tagNil)
	case e.comparing && !l.local.never:
		e.localState(l, p)
	default:
		e.refuse(l.local.reason(l.typ, e.path))
	}
}

// block encodes a pointer to n values.
func (e *encoder) block(elem *layout, p unsafe.Pointer, n int) {
	o := object{p: p, elem: elem, n: n}
	if e.isStatic(o) {
		e.tag(tagStatic)
		e.uint(offsetOf(p))
	} else if outer, ok := e.inside[o]; ok {
		e.tag(tagInside)
		e.typ(outer.elem)
		e.int(outer.n)
		e.block(outer.elem, outer.p, outer.n)
		e.uint(uint64(uintptr(p) - uintptr(outer.p)))
	} else {
		e.reference(o, func() { e.values(elem, p, n) })
	}
}

var runtimeType = reflect.TypeOf(reflect.TypeFor[int]()).Elem()

// isStatic reports whether the receiver has the object at the same place in the binary. Other
// data in the binary may have been changed since start-up, and is copied.
func (e *encoder) isStatic(o object) bool {
	switch {
	case o.p == nil:
		return false
	case o.elem.typ == runtimeType:
		e.checkType(layoutOf(typeAt(o.p)))
		return true
	case isFixed(o.p) && !o.elem.flat: // such as the files of an embed.FS
		return true
	case !isVariable(o.p) || o.elem.size == 0:
		return false
	case o.p == unsafe.Pointer(time.UTC):
		return true
	case o.p == unsafe.Pointer(startZone):
		e.reach.add(ZoneKey, possible)
		return true
	}
	v := variableAt(o.p)
	if v == nil || e.snapshot {
		return false
	}
	e.reach.add(v.key, certain)
	return true
}

// reference encodes an object by calling body, unless it has come before.
func (e *encoder) reference(o object, body func()) {
	if o.p == nil {
		e.tag(tagNil)
		return
	}
	if number, ok := e.numbers[o]; ok {
		e.tag(tagAgain)
		e.int(len(e.objects) - number)
		e.oldest = min(e.oldest, number)
		return
	}
	e.tag(tagNew)
	start, outer := e.mark(), e.oldest
	e.numbers[o], e.objects, e.oldest = start.objects, append(e.objects, o), math.MaxInt
	e.depth.descend(body)
	if len(e.buf)-start.bytes >= partSize && e.oldest >= start.objects {
		b := e.cut(start)
		e.buf[len(e.buf)-1] = byte(tagPart)
		e.part(b)
	}
	e.oldest = min(e.oldest, outer)
}

// A mark is a point in the encoder's progress.
type mark struct{ bytes, parts, objects int }

func (e *encoder) mark() mark { return mark{len(e.buf), len(e.parts), len(e.objects)} }

// cut moves what was encoded since m into a blob. Its objects keep their numbers.
func (e *encoder) cut(m mark) *Blob {
	b := &Blob{Data: e.buf[m.bytes:], Parts: append([]*Blob(nil), e.parts[m.parts:]...)}
	e.buf, e.parts = e.buf[:m.bytes], e.parts[:m.parts]
	if len(b.Data) > cap(e.buf)/2 {
		e.buf = slices.Clone(slices.Clip(e.buf))
	} else {
		b.Data = slices.Clone(b.Data)
	}
	b.Hash = sha256.Sum256(b.Data)
	return b
}

// undo forgets what was encoded since m.
func (e *encoder) undo(m mark) {
	for _, o := range e.objects[m.objects:] {
		delete(e.numbers, o)
	}
	e.buf, e.parts, e.objects = e.buf[:m.bytes], e.parts[:m.parts], e.objects[:m.objects]
}

func (e *encoder) iface(l *layout, p unsafe.Pointer) {
	held, value := l.dynamic(p)
	if held == nil {
		e.tag(tagNil)
		return
	}
	if held.kind == reflect.Pointer && e.sentinel(held, *(*unsafe.Pointer)(value)) {
		return
	}
	e.tag(tagNew)
	e.typ(held)
	if o, ok := e.at.enter(held); ok {
		e.within(o, func() { e.value(held, value) })
	} else {
		e.value(held, value)
	}
}

func (e *encoder) typ(l *layout) {
	e.checkType(l)
	e.uint(offsetOf(typePointer(l.typ)))
}

func (e *encoder) checkType(l *layout) {
	if !isType(typePointer(l.typ)) {
		e.refuse("its type " + l.typ.String() + " was made at run time, and is not in the binary: " + withAdvice)
	}
	e.reach.addType(l.typ)
}
