package ship

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// Encode takes a snapshot of v. globals holds the package variables that v's functions and
// methods reach, and is nil if there are none. The error is usually a [*Refusal].
func Encode(v any) (code, globals *Blob, err error) {
	err = catch(func() {
		check(checkImage())
		s := &survey{reach: newReach()}
		if dirTravels() {
			s.reach.add(DirKey, certain)
		}
		code, globals = s.encode(origin{}, layoutFor[any](), unsafe.Pointer(&v))
	})
	return code, globals, err
}

// A survey is the settings for encoding one graph, and what has been learnt about it.
type survey struct {
	reach     *reach
	snapshot  bool      // copy package variables that are pointed to, and send none
	comparing bool      // the encoding is only hashed: see fingerprint
	building  []*record // the calls of With that the graph is inside

	inside map[object]object // for a pointer into a larger object, that object
}

// encode encodes a value and then the package variables that it turned out to reach. If they
// share objects, or some pointer leads into another object, it takes a second pass: that shows
// only at the end of the first.
func (s *survey) encode(at origin, l *layout, p unsafe.Pointer) (code, globals *Blob) {
	e := newEncoder(s)
	e.flag(false)
	code = e.root(at, l, p)
	first := len(e.objects)
	e.oldest = math.MaxInt
	globals = e.globals()
	shared := e.oldest < first
	if !s.findInside(e.objects) && !shared {
		return code, globals
	}

	e = newEncoder(s)
	if globals = e.globals(); e.flag(globals != nil) {
		e.part(globals)
	}
	return e.root(at, l, p), globals
}

func (e *encoder) root(at origin, l *layout, p unsafe.Pointer) *Blob {
	e.within(at, func() { e.value(l, p) })
	return e.cut(mark{})
}

// findInside fills s.inside, and reports whether it has anything.
func (s *survey) findInside(objects []object) bool {
	type block struct {
		extent
		number int
	}
	blocks := make([]block, 0, len(objects))
	for i, o := range objects {
		// Nothing compares a location's pointer to its current zone.
		if o.key == nil && o.elem.size > 0 && o.only == nil && o.elem.typ != zoneType {
			blocks = append(blocks, block{extent{uintptr(o.p), uintptr(o.p) + uintptr(o.n)*o.elem.size}, i})
		}
	}
	slices.SortFunc(blocks, func(a, b block) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), a.number-b.number)
	})
	s.inside = map[object]object{}
	var outer block
	for _, b := range blocks {
		if b.end > outer.end {
			outer = b
		} else if o := objects[b.number]; o.n == 1 {
			s.inside[o] = objects[outer.number]
		}
	}
	return len(s.inside) > 0
}
