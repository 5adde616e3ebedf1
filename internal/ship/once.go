package ship

import (
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A function made by sync.OnceValue or OnceValues travels with its results once it has them.
// Its closure holds a pointer to its state, and may hold a constant for its type arguments.

// onceHead is the fields of that state which come before the results.
var onceHead = []reflect.StructField{
	{Name: "F", Type: reflect.TypeFor[func()]()},
	{Name: "Once", Type: reflect.TypeFor[sync.Once]()},
	{Name: "Valid", Type: reflect.TypeFor[bool]()},
	{Name: "Panic", Type: reflect.TypeFor[any]()},
}

func onceState(function reflect.Type) *layout {
	fields := slices.Clone(onceHead)
	for i := range function.NumOut() {
		fields = append(fields, reflect.StructField{Name: "Result" + strconv.Itoa(i), Type: function.Out(i)})
	}
	return layoutOf(reflect.StructOf(fields))
}

func isOnce(code uintptr) bool {
	file, _ := runtime.FuncForPC(code).FileLine(code)
	return strings.HasSuffix(file, "sync/oncefunc.go")
}

// once encodes a closure of type l if it is such a function, and has its results.
func (e *encoder) once(l *layout, closure unsafe.Pointer) bool {
	if e.comparing || closure == nil || l.typ.NumIn() > 0 || l.typ.NumOut() == 0 || !isOnce(*(*uintptr)(closure)) || recordOf(closure) != nil {
		return false
	}
	words := unsafe.Slice((*unsafe.Pointer)(closure), len(wordsOf(closure)))
	var states []unsafe.Pointer
	for _, word := range words {
		if word != nil && !isFixed(word) {
			states = append(states, word)
		}
	}
	if len(states) != 1 {
		return false
	}
	state, p := onceState(l.typ), states[0]
	once := state.field("Once")
	done := (*uint32)(unsafe.Add(p, once.offset+once.field("done").offset))
	if atomic.LoadUint32(done) == 0 || !*(*bool)(unsafe.Add(p, state.field("Valid").offset)) {
		return false
	}
	if slices.Contains(e.onces, p) {
		return false // its result refers to it
	}
	e.onces = append(e.onces, p)
	defer func() { e.onces = e.onces[:len(e.onces)-1] }()
	e.tag(tagOnce)
	e.int(len(words))
	for _, word := range words {
		if e.flag(isFixed(word)) {
			e.uint(offsetOf(word))
		}
	}
	for _, f := range state.fields[len(onceHead):] {
		e.reach.addType(f.typ)
		e.value(f.layout, unsafe.Add(p, f.offset))
	}
	return true
}

func (d *decoder) once(l *layout) unsafe.Pointer {
	state, n := onceState(l.typ), d.int()
	if d.need(n, 1); n == 0 {
		d.corrupt("a closure without code")
	}
	p, words := state.allocate(1), make([]unsafe.Pointer, n)
	for i := range words {
		if words[i] = p; d.flag() {
			words[i] = d.address(fixedPart, 1)
		}
	}
	d.checkEntry(uintptr(words[0]))
	(*sync.Once)(unsafe.Add(p, state.field("Once").offset)).Do(func() {})
	*(*bool)(unsafe.Add(p, state.field("Valid").offset)) = true
	d.someFields(state.fields[len(onceHead):], p)
	return unsafe.Pointer(&words[0])
}
