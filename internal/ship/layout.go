package ship

import (
	"reflect"
	"sync"
	"unsafe"
)

// A layout is what the encoder, the decoder and the watch need to know of a type.
type layout struct {
	typ       reflect.Type
	kind      reflect.Kind
	size      uintptr
	key, elem *layout
	fields    []field // those that travel

	flat    bool     // moves as raw memory
	guarded bool     // one of its fields is a mutex
	spans   []extent // the bytes that hold its value: not padding, nor fields that stay behind
	least   uintptr  // no encoding is shorter
	special *special
	local   *local
}

type field struct {
	*layout
	name   string
	index  int
	offset uintptr
}

var layouts struct {
	done sync.Map // reflect.Type to *layout

	sync.Mutex
	all map[reflect.Type]*layout
}

func layoutFor[T any]() *layout { return layoutOf(reflect.TypeFor[T]()) }

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.done.Load(t); ok {
		return l.(*layout)
	}
	layouts.Lock()
	defer layouts.Unlock()
	if layouts.all == nil {
		layouts.all = map[reflect.Type]*layout{}
	}
	// What a reference points to is compiled later, so that a struct's fields are always
	// complete before it is, even in a recursive type.
	var references []*layout
	root := compile(t, &references)
	for i := 0; i < len(references); i++ {
		l := references[i]
		if l.elem = compile(l.typ.Elem(), &references); l.kind == reflect.Map {
			l.key = compile(l.typ.Key(), &references)
		}
	}
	layouts.done.Store(t, root)
	return root
}

func compile(t reflect.Type, references *[]*layout) *layout {
	if l := layouts.all[t]; l != nil {
		return l
	}
	l := &layout{typ: t, kind: t.Kind(), size: t.Size(), special: specialFor(t), local: localFor(t)}
	layouts.all[t] = l
	switch l.kind {
	case reflect.Struct:
		l.compileFields(references)
	case reflect.Array:
		l.compileArray(references)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		*references = append(*references, l)
		fallthrough
	case reflect.String, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		l.spans, l.least = []extent{{0, l.size}}, 1
	default:
		l.spans, l.flat = []extent{{0, l.size}}, true
	}
	if l.special != nil || l.local != nil {
		l.flat, l.least = false, 1
	}
	if l.local != nil && l.local.opaque {
		l.spans = nil
	}
	if l.flat {
		l.least = l.size
	}
	return l
}

func (l *layout) compileFields(references *[]*layout) {
	l.flat = true
	for i := range l.typ.NumField() {
		f := l.typ.Field(i)
		if f.Tag.Get("ship") == "-" {
			l.flat = false
			continue
		}
		of := compile(f.Type, references)
		if l.flat = l.flat && of.flat; f.Name != "_" {
			l.fields = append(l.fields, field{of, f.Name, i, f.Offset})
			l.least += of.least
			l.guarded = l.guarded || of.isMutex()
			l.addSpans(of, f.Offset)
		}
	}
}

func (l *layout) compileArray(references *[]*layout) {
	l.elem = compile(l.typ.Elem(), references)
	n := uintptr(l.typ.Len())
	l.flat, l.least = l.elem.flat, n*l.elem.least
	if l.elem.dense() {
		l.spans = []extent{{0, l.size}}
		return
	}
	for i := range n {
		l.addSpans(l.elem, i*l.elem.size)
	}
}

func (l *layout) addSpans(of *layout, offset uintptr) {
	for _, s := range of.spans {
		if last := len(l.spans) - 1; last >= 0 && l.spans[last].end == offset+s.start {
			l.spans[last].end = offset + s.end
		} else {
			l.spans = append(l.spans, extent{offset + s.start, offset + s.end})
		}
	}
}

func (l *layout) isMutex() bool {
	return l.typ == reflect.TypeFor[sync.Mutex]() || l.typ == reflect.TypeFor[sync.RWMutex]()
}

// dense reports whether every byte of the type is part of its value.
func (l *layout) dense() bool {
	return l.size == 0 || len(l.spans) == 1 && l.spans[0] == extent{0, l.size}
}

// value returns the variable at p, which may be set even if it is an unexported field.
func (l *layout) value(p unsafe.Pointer) reflect.Value { return reflect.NewAt(l.typ, p).Elem() }

func (l *layout) index(p unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(p, uintptr(i)*l.size)
}

// allocate returns n zero values in a row.
func (l *layout) allocate(n int) unsafe.Pointer {
	if n == 1 {
		return reflect.New(l.typ).UnsafePointer()
	}
	return reflect.MakeSlice(reflect.SliceOf(l.typ), n, n).UnsafePointer()
}

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// slice is the layout of a slice value.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

// dynamic returns the type and the address of a copy of what the interface at p holds, or nils.
func (l *layout) dynamic(p unsafe.Pointer) (*layout, unsafe.Pointer) {
	v := l.value(p).Elem()
	if !v.IsValid() {
		return nil, nil
	}
	held := reflect.New(v.Type())
	held.Elem().Set(v)
	return layoutOf(v.Type()), held.UnsafePointer()
}
