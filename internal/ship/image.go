package ship

import (
	"cmp"
	"errors"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"
)

const wordSize = unsafe.Sizeof(uintptr(0))

// An extent is the addresses from start up to end.
type extent struct{ start, end uintptr }

func (x extent) holds(p, size uintptr) bool { return p >= x.start && p <= x.end && size <= x.end-p }

// module is the head of runtime.moduledata.
type module struct {
	_                              uintptr
	_                              [6][]byte
	_                              [3]uintptr
	text                           extent
	noptrdata, data, bss, noptrbss extent
	_                              [5]uintptr
	types, _, etypes               uintptr
	itabOffset, itabSize           uintptr
	rodata                         uintptr
}

// The runtime promises to keep the names and signatures of these two.

//go:linkname findfunc runtime.findfunc
func findfunc(pc uintptr) (info unsafe.Pointer, m *module)

//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOffset uintptr) (base uintptr, span unsafe.Pointer, index uintptr)

// An image is where this process has the binary, or one of its plugins.
type image struct {
	number       uint64 // 0 for the binary; plugins count from 1, in the order of loading
	fixed        extent // code, types and constants
	types, itabs extent
	scanned      [2]extent // the variables that hold pointers
	variables    extent
}

// An offset has an image's number in its high bits, and the distance from its start in the others.
const offsetBits = 40

// An imageSet is never changed once it is published.
type imageSet struct{ byNumber, byAddress []*image }

var (
	binaryImage = imageWith(reflect.ValueOf(runtime.GC).Pointer())
	images      = func() *atomic.Pointer[imageSet] {
		p := new(atomic.Pointer[imageSet])
		p.Store(&imageSet{[]*image{binaryImage}, []*image{binaryImage}})
		return p
	}()
)

// imageWith returns the image that has the code at pc.
func imageWith(pc uintptr) *image {
	_, m := findfunc(pc)
	writable := min(m.noptrdata.start, m.data.start)
	return &image{
		fixed:     extent{min(m.text.start, m.rodata, m.types), writable},
		types:     extent{m.types, m.etypes},
		itabs:     extent{m.types + m.itabOffset, m.types + m.itabOffset + m.itabSize},
		scanned:   [2]extent{m.data, m.bss},
		variables: extent{writable, max(m.bss.end, m.noptrbss.end)},
	}
}

// addImage numbers a plugin's image. Only one goroutine may call it at a time.
func addImage(m *image) {
	old := images.Load()
	m.number = uint64(len(old.byNumber))
	all := append(slices.Clip(old.byNumber), m)
	images.Store(&imageSet{all, slices.SortedFunc(slices.Values(all), func(a, b *image) int {
		return cmp.Compare(a.fixed.start, b.fixed.start)
	})})
}

var noImage image

// imageAt returns the only image that can hold an address, or one that holds nothing.
func imageAt(address uintptr) *image {
	all := images.Load().byAddress
	if i := sort.Search(len(all), func(i int) bool { return all[i].fixed.start > address }); i > 0 {
		return all[i-1]
	}
	return &noImage
}

// locate is the inverse of offsetOf.
func locate(offset uint64) (*image, uintptr) {
	m := &noImage
	if all := images.Load().byNumber; offset>>offsetBits < uint64(len(all)) {
		m = all[offset>>offsetBits]
	}
	return m, m.fixed.start + uintptr(offset&(1<<offsetBits-1))
}

// The parts of an image that an offset may be asked to lie in.
func fixedPart(m *image) extent  { return m.fixed }
func typesPart(m *image) extent  { return m.types }
func wholeImage(m *image) extent { return extent{m.fixed.start, m.variables.end} }

// checkImage fails under a Go release whose runtime is not laid out as module says.
var checkImage = sync.OnceValue(func() error {
	f, err := runtime.GC, errors.ErrUnsupported
	if isFixed(*(*unsafe.Pointer)(unsafe.Pointer(&f))) &&
		binaryImage.types.holds(uintptr(typePointer(reflect.TypeFor[module]())), 1) &&
		binaryImage.itabs.holds(*(*uintptr)(unsafe.Pointer(&err)), 1) &&
		isVariable(unsafe.Pointer(&binaryImage)) {
		return nil
	}
	return errors.New("this release of Brasa cannot send functions from a binary built by " + runtime.Version())
})

func inFixed(address, size uintptr) bool { return imageAt(address).fixed.holds(address, size) }
func isFixed(p unsafe.Pointer) bool      { return inFixed(uintptr(p), 1) }
func isType(p unsafe.Pointer) bool       { return imageAt(uintptr(p)).types.holds(uintptr(p), 1) }
func isVariable(p unsafe.Pointer) bool   { return imageAt(uintptr(p)).variables.holds(uintptr(p), 1) }

func offsetOf(p unsafe.Pointer) uint64 {
	m := imageAt(uintptr(p))
	return m.number<<offsetBits | uint64(uintptr(p)-m.fixed.start)
}

// imagePointer converts an address within the binary, which the collector neither moves nor frees.
func imagePointer(address uintptr) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// isEntry reports whether a function starts at pc.
func isEntry(pc uintptr) bool {
	f := runtime.FuncForPC(pc)
	return f != nil && f.Entry() == pc
}

// iface is the layout of an interface value.
type iface struct{ table, data unsafe.Pointer }

func typePointer(t reflect.Type) unsafe.Pointer { return (*iface)(unsafe.Pointer(&t)).data }

func typeAt(p unsafe.Pointer) reflect.Type {
	t := reflect.TypeFor[int]()
	(*iface)(unsafe.Pointer(&t)).data = p
	return t
}

// maxClosure is the size of the largest heap object that always shares its span with another.
const maxClosure = 4096

// closureWords returns the words of the heap block that starts at p, or nil if there is none
// or it is over maxClosure. Words past the closure's own may hold anything.
//
// The runtime crashes if asked about an address past a span's last object, so the size comes
// from the object before where there is one.
func closureWords(p unsafe.Pointer) []uintptr {
	base, _, index := findObject(uintptr(p), 0, 0)
	if base == 0 {
		return nil
	}
	size := wordSize
	if index > 0 {
		before, _, _ := findObject(base-1, 0, 0)
		size = base - before
	} else {
		for ; size <= maxClosure; size += wordSize {
			if next, _, _ := findObject(base+size, 0, 0); next != base {
				break
			}
		}
	}
	if size > maxClosure {
		return nil
	}
	return unsafe.Slice((*uintptr)(p), (base+size-uintptr(p))/wordSize)
}

// eachErrorVariable calls f for every package variable of type error, in any of the image's packages.
//
//go:norace
//go:nocheckptr
func (m *image) eachErrorVariable(f func(variable unsafe.Pointer, value error)) {
	errorType := uintptr(typePointer(reflect.TypeFor[error]()))
	for _, x := range m.scanned {
		words := unsafe.Slice((*uintptr)(imagePointer(x.start)), (x.end-x.start)/wordSize)
		for i := range len(words) - 1 {
			// An itab starts with its interface's type.
			if w := words[i]; imageAt(w).itabs.holds(w, 2*wordSize) && w%wordSize == 0 && *(*uintptr)(imagePointer(w)) == errorType {
				f(unsafe.Pointer(&words[i]), *(*error)(unsafe.Pointer(&words[i])))
			}
		}
	}
}

// peek reads a word within the binary's bounds, which have unmapped gaps.
func peek(p unsafe.Pointer) (word uintptr, ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	return *(*uintptr)(p), true
}
