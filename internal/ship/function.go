package ship

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// How a word of a closure is encoded. wordCaptured+i is the address of variable i.
const (
	wordZero = iota
	wordFixed
	wordCaptured
)

func (e *encoder) function(closure unsafe.Pointer) {
	if closure == nil {
		e.tag(tagNil)
		return
	}
	switch r := recordOf(closure); {
	case isFixed(closure):
		e.reach.addCode(*(*uintptr)(closure))
		e.tag(tagStatic)
		e.uint(offsetOf(closure))
	case r == nil:
		e.closure(&record{original: closure})
	case r.recipe == nil:
		e.closure(r)
	case r.key != "":
		e.reach.add(r.key, certain)
		e.tag(tagMethod)
		e.text(r.key)
		e.within(nodeOf(r.key).origin(), func() { e.recipe(r) })
	default:
		e.with(r)
	}
}

// recipe encodes a method value's. It adds no field names to the path.
func (e *encoder) recipe(r *record) {
	l, p := layoutFor[maker]().dynamic(unsafe.Pointer(&r.recipe))
	e.typ(l)
	for _, f := range l.fields {
		e.value(f.layout, unsafe.Add(p, f.offset))
	}
}

func (d *decoder) recipe() maker {
	l := d.typ()
	p := l.allocate(1)
	d.fields(l, p)
	return l.value(p).Interface().(maker)
}

// closure encodes a function whose every word is a recorded variable or a constant of the
// binary. The latter is how code inside a generic function holds its type arguments.
func (e *encoder) closure(r *record) {
	words, code := wordsOf(r.original), *(*uintptr)(r.original)
	kinds := make([]int, 0, len(words))
	for i := 1; i < len(words); i++ {
		kinds = append(kinds, r.kindOf(words[i]))
	}
	kinds = withoutPadding(kinds, code)
	// Without a record, a closure of zeros would travel or not as its variables changed.
	if words == nil || !inFixed(code, 1) || slices.Contains(kinds, -1) ||
		r.key == "" && !slices.Contains(kinds, wordFixed) {
		e.foreign(code)
		return
	}
	e.tag(tagClosure)
	e.uint(offsetOf(imagePointer(code)))
	if e.text(r.key); r.key == "" {
		e.reach.addCode(code)
	} else {
		e.reach.add(r.key, certain)
	}
	for i, variable := range r.captured {
		c, v := &nodeOf(r.key).Captures[i], reflect.ValueOf(variable)
		l := layoutOf(v.Type().Elem())
		e.typ(l)
		e.within(c.origin(), func() { e.captured(c, l, v.UnsafePointer()) })
	}
	e.int(len(kinds))
	for i, kind := range kinds {
		if e.int(kind); kind == wordFixed {
			p := imagePointer(words[i+1])
			e.uint(offsetOf(p))
			e.reach.addConstant(p)
		}
	}
}

// withoutPadding drops the words that only round a closure up to the size of its heap block. The
// allocator does not clear them, so they may hold anything. A block of up to four words has none,
// and a larger one at most an eighth of its size.
func withoutPadding(kinds []int, code uintptr) []int {
	generic := strings.Contains(runtime.FuncForPC(code).Name(), "[")
	for spare := (len(kinds) + 8) / 8; len(kinds) >= 5 && spare > 0; spare-- {
		rest, last := kinds[:len(kinds)-1], kinds[len(kinds)-1]
		if (last >= wordCaptured || last == wordFixed && generic) && !slices.Contains(rest, last) {
			break
		}
		kinds = rest
	}
	return kinds
}

// kindOf says what a word of the closure is, or returns -1.
func (r *record) kindOf(word uintptr) int {
	for i := range r.captured {
		if uintptr((*iface)(unsafe.Pointer(&r.captured[i])).data) == word {
			return wordCaptured + i
		}
	}
	switch {
	case word == 0:
		return wordZero
	case inFixed(word, wordSize):
		return wordFixed
	}
	return -1
}

func (e *encoder) foreign(code uintptr) {
	f := runtime.FuncForPC(code)
	file, line := f.FileLine(code)
	// Each process may keep its own sync.OnceValue, and its own insides of a dependency's type.
	if e.comparing && (e.private || isOnce(code)) {
		e.reach.opaque = true
		e.uint(offsetOf(imagePointer(code)))
		return
	}
	advice := "it was made by code that is not lifted; " + withAdvice
	if !Lifted() {
		advice = "build the program with brasa build"
	}
	if e.at.name == "" {
		e.at = origin{name: f.Name(), site: fmt.Sprintf("%s:%d", file, line)}
		e.refuse("what this closure captures is unknown: " + advice)
	}
	e.refuse(fmt.Sprintf("it holds the closure %s (%s:%d), and what that captures is unknown: %s", f.Name(), path.Base(file), line, advice))
}

// captured encodes a closure's variable. Of a struct, or a pointer to one, whose fields are
// all that the closure uses, only those fields travel.
func (e *encoder) captured(c *Capture, l *layout, p unsafe.Pointer) {
	if c.Fields == nil {
		e.block(l, p, 1)
		return
	}
	if l.kind == reflect.Pointer {
		l, p = l.elem, *(*unsafe.Pointer)(p)
	}
	e.reference(object{p: p, elem: l, n: 1, only: c}, func() { e.someFields(l, c.used(l), p) })
}

func (d *decoder) captured(c *Capture, l *layout) unsafe.Pointer {
	if c.Fields == nil {
		return d.block(l, 1)
	}
	of := l
	if l.kind == reflect.Pointer {
		of = l.elem
	}
	p := d.reference(d.tag(), object{elem: of, n: 1, only: c}, func(d *decoder) unsafe.Pointer {
		p := d.allocate(object{elem: of, n: 1, only: c})
		d.someFields(c.used(of), p)
		return p
	})
	if of == l {
		return p
	}
	variable := l.allocate(1)
	*(*unsafe.Pointer)(variable) = p
	return variable
}

func (c *Capture) used(l *layout) []field {
	return slices.DeleteFunc(slices.Clone(l.fields), func(f field) bool { return !slices.Contains(c.Fields, f.index) })
}

// with encodes a recipe as a graph of its own, so that its hash names the function to build.
// The package variables that build reaches count towards that hash.
func (e *encoder) with(r *record) {
	argument := origin{name: "the argument of brasa.With", site: r.buildSite()}
	at := e.at
	if at.name == "" {
		at = argument
	}
	if slices.Contains(e.building, r) {
		// A package variable that holds the function is no part of its recipe.
		if !e.comparing {
			panic(failure{at.refuse("the argument of brasa.With refers to the function that is built from it")})
		}
		return
	}
	s := &survey{reach: newReach(), snapshot: true, comparing: e.comparing, building: append(slices.Clip(e.building), r)}
	code, _ := s.encode(at, layoutFor[maker](), unsafe.Pointer(&r.recipe))
	e.reach.merge(s.reach)
	e.tag(tagWith)
	e.part(code)
	var reads Hash
	if !e.comparing {
		reads = r.checkInputs(argument, s.building)
	}
	e.buf = append(e.buf, reads[:]...)
}

func (d *decoder) function(l *layout) unsafe.Pointer {
	switch d.tag() {
	case tagNil:
		return nil
	case tagStatic:
		closure := d.address(fixedPart, wordSize)
		d.checkEntry(*(*uintptr)(closure))
		return closure
	case tagClosure:
		return d.closure()
	case tagOnce:
		return d.once(l)
	case tagMethod:
		r := record{key: d.text()}
		d.within(nodeOf(r.key).origin(), func() { r.recipe = d.recipe() })
		return attach(r.recipe.make(), r)
	case tagWith:
		key := unitKey{hash: d.hash(), reads: d.hash(), form: object{elem: layoutFor[maker]()}}
		return d.part(key, false, func(d *decoder) unsafe.Pointer {
			m := *(*maker)(d.root(key.form.elem))
			d.seal()
			return attach(m.make(), record{recipe: m})
		})
	}
	panic(corruption("a function of unknown form"))
}

func (d *decoder) closure() unsafe.Pointer {
	code := d.address(fixedPart, 1)
	d.checkEntry(uintptr(code))
	r := record{key: d.text()}
	var variables []unsafe.Pointer
	for i := range nodeOf(r.key).Captures {
		c, l := &nodeOf(r.key).Captures[i], d.typ()
		d.within(c.origin(), func() { variables = append(variables, d.captured(c, l)) })
		r.captured = append(r.captured, reflect.NewAt(l.typ, variables[i]).Interface())
	}
	n := d.int()
	d.need(n, 1)
	words := make([]unsafe.Pointer, 1+n)
	words[0] = code
	for i := 1; i <= n; i++ {
		switch kind := d.int(); {
		case kind == wordFixed:
			words[i] = d.address(fixedPart, wordSize)
		case kind >= wordCaptured+len(variables):
			d.corrupt("a closure with too few variables")
		case kind != wordZero:
			words[i] = variables[kind-wordCaptured]
		}
	}
	return attach(unsafe.Pointer(&words[0]), r)
}

func (d *decoder) checkEntry(pc uintptr) {
	if !isEntry(pc) {
		d.corrupt("an offset at which no function starts")
	}
}
