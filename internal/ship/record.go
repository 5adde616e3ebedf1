package ship

import (
	"reflect"
	"unsafe"
)

// A record says how to make a function again in another process.
//
// A func value points to a closure: the address of its code, then what it captured. attach
// copies those words to the end of a record and points the func value at the copy. Calls cost
// what they did, and the record dies with the function. A weak table would not do: what a
// recursive closure captured refers back to it, and would keep its entry for ever.
type record struct {
	original unsafe.Pointer // keeps alive what the copied words point to
	key      string         // of the Node that describes the function; "" for With
	captured []any          // for Closure: a pointer to each variable
	recipe   maker          // for With and Method
	inputs   *inputs        // for With in a lifted driver
	mark     *byte          // &recordMark, in the word before the closure
}

var recordMark byte

type recorded[Words any] struct {
	record
	words Words
}

func attach(closure unsafe.Pointer, r record) unsafe.Pointer {
	if inner := recordOf(closure); inner != nil {
		closure = inner.original
	}
	r.original, r.mark = closure, &recordMark
	switch words := wordsOf(closure); {
	case words == nil:
		return closure
	case len(words) <= 4:
		return copyClosure[[4]uintptr](r, words)
	case len(words) <= 32:
		return copyClosure[[32]uintptr](r, words)
	default:
		return copyClosure[[maxClosure / wordSize]uintptr](r, words)
	}
}

func copyClosure[Words any](r record, words []uintptr) unsafe.Pointer {
	p := unsafe.Pointer(&(&recorded[Words]{record: r}).words)
	copy(unsafe.Slice((*uintptr)(p), len(words)), words)
	return p
}

func wordsOf(closure unsafe.Pointer) []uintptr {
	if isFixed(closure) {
		return unsafe.Slice((*uintptr)(closure), 1)
	}
	return closureWords(closure)
}

// recordOf returns the record that was attached to a closure, or nil.
func recordOf(closure unsafe.Pointer) *record {
	const size = unsafe.Sizeof(record{})
	if base, _, _ := findObject(uintptr(closure), 0, 0); base == 0 || uintptr(closure)-base < size {
		return nil
	}
	if r := (*record)(unsafe.Add(closure, -int(size))); r.mark == &recordMark {
		return r
	}
	return nil
}

// remember returns f, which is a function, with a record.
func remember[F any](f F, r record) F {
	p := (*unsafe.Pointer)(unsafe.Pointer(&f))
	*p = attach(*p, r)
	return f
}

// Closure returns the function literal f, able to travel. captured points to each variable
// that f captures, in the order of the Node's Captures.
//
// Go captures a variable by reference once its address is taken, so each word of the closure
// is one of these pointers. The encoder finds out which, and assumes no order.
func Closure[F any](f F, key string, captured []any) F {
	return remember(f, record{key: key, captured: captured})
}

// Method returns the method value bind(receiver), able to travel.
func Method[R, F any](receiver R, key string, bind func(R) F) F {
	return remember(bind(receiver), record{key: key, recipe: recipe[R, F]{receiver, bind}})
}

// With returns build(env). If that is a function, it travels as env and build, and a process
// that receives it calls build once. env is a graph of its own: it shares no pointer with the
// values around the function.
func With[E, F any](env E, build func(E) F) F {
	if reflect.TypeFor[F]().Kind() != reflect.Func {
		return build(env)
	}
	var f F
	r := &record{recipe: recipe[E, F]{env, build}}
	r.noteInputs(func() { f = build(env) })
	return remember(f, *r)
}

// A maker makes a function, and returns its closure.
type maker interface {
	make() unsafe.Pointer
	builder() unsafe.Pointer
}

type recipe[E, F any] struct {
	env   E
	build func(E) F
}

func (r recipe[E, F]) make() unsafe.Pointer {
	f := r.build(r.env)
	return *(*unsafe.Pointer)(unsafe.Pointer(&f))
}

func (r recipe[E, F]) builder() unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&r.build)) }
