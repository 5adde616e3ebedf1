package ship

import (
	"container/list"
	"crypto/sha256"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"
	"weak"
)

const (
	// A Decoder keeps units of up to cacheBytes of encoding, and beyond that those which its
	// last cacheCalls calls used: a table larger than the bound must last through a loop.
	cacheBytes = 128 << 20
	cacheCalls = 4
	// unitBytes is what a unit is charged at least.
	unitBytes = 16 << 10
	// Units of under cheapBytes go when no call of the last staleCalls used them, or a long loop
	// would fill the cache with its earlier rounds. Those of With stay, since build may be dear.
	cheapBytes = 1 << 20
	staleCalls = 128
)

// A Decoder decodes blobs, and keeps what it decoded for the next graph that has the same
// parts. It is safe for concurrent use.
type Decoder struct {
	fetch func(Hash) ([]byte, error)

	mu     sync.Mutex
	units  map[unitKey]weak.Pointer[unit] // all that are alive, kept or not
	recent list.List                      // of the kept *unit, latest first
	bytes  int
	calls  int
}

type unitKey struct {
	hash  Hash
	form  object // equal bytes can be values of different types
	reads Hash   // for With: the package variables that build reaches
}

// cached is a unit's state in its Decoder.
type cached struct {
	once  sync.Once
	err   error
	built bool // by With

	// Guarded by Decoder.mu.
	kept        *list.Element
	bytes, call int
}

// NewDecoder returns a decoder that gets a blob's data from fetch, and does not keep it.
func NewDecoder(fetch func(Hash) ([]byte, error)) *Decoder {
	return &Decoder{fetch: fetch, units: map[unitKey]weak.Pointer[unit]{}}
}

// Decode returns the value that Encode returned as code. It calls the build functions of
// [With], which may read package variables, so [Decoder.SetGlobals] must come first.
func (d *Decoder) Decode(code Hash) (*Value, error) {
	l := layoutFor[any]()
	u, err := d.top(unitKey{hash: code, form: object{elem: l}}, func(d *decoder) unsafe.Pointer { return d.root(l) })
	if err != nil {
		return nil, err
	}
	return &Value{V: *(*any)(u.value), unit: u}, nil
}

func (d *Decoder) top(key unitKey, body func(*decoder) unsafe.Pointer) (u *unit, err error) {
	err = catch(func() {
		check(checkImage())
		u = d.load(key, 0, body)
	})
	if err == nil {
		d.keep(u)
	}
	return u, err
}

// load returns a unit, and decodes it with body unless it is alive already.
func (d *Decoder) load(key unitKey, depth depth, body func(*decoder) unsafe.Pointer) *unit {
	d.mu.Lock()
	u := d.units[key].Value()
	if u == nil || u.spoilt.Load() != nil {
		u = new(unit)
		u.built = key.form.elem == layoutFor[maker]()
		d.units[key] = weak.Make(u)
		runtime.AddCleanup(u, forget, forgetting{weak.Make(d), key})
	}
	d.mu.Unlock()
	u.once.Do(func() {
		if u.err = d.read(key.hash, &decoder{unit: u, owner: d, depth: depth}, body); u.err != nil {
			u.spoilt.Store(&origin{}) // the next call tries again
		}
	})
	check(u.err)
	return u
}

type forgetting struct {
	owner weak.Pointer[Decoder] // which would otherwise keep the unit, and so itself
	key   unitKey
}

func forget(f forgetting) {
	if d := f.owner.Value(); d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.units[f.key].Value() == nil {
			delete(d.units, f.key)
		}
	}
}

func (d *Decoder) read(hash Hash, into *decoder, body func(*decoder) unsafe.Pointer) (err error) {
	if into.data, err = d.fetch(hash); err != nil {
		return err
	}
	if sha256.Sum256(into.data) != hash {
		return corruption("data that does not have its hash").err
	}
	into.bytes = max(len(into.data), unitBytes)
	// A build function may panic, and the binary's bounds have unmapped gaps within them.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic while receiving a function: %v\n\n%s", r, debug.Stack())
		}
	}()
	return catch(func() {
		if into.unit.value = body(into); len(into.data) > 0 {
			into.corrupt("too long")
		}
		into.seal()
	})
}

// keep makes u and its parts the latest used, and lets go of the oldest.
func (d *Decoder) keep(u *unit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls++
	d.touch(u)
	for d.bytes > cacheBytes {
		oldest := d.recent.Back().Value.(*unit)
		if oldest.call > d.calls-cacheCalls {
			break
		}
		d.release(oldest)
	}
	for e := d.recent.Back(); e != nil && d.calls%staleCalls == 0; {
		u := e.Value.(*unit)
		if e = e.Prev(); u.call <= d.calls-staleCalls && u.bytes < cheapBytes && !u.built {
			d.release(u)
		}
	}
}

func (d *Decoder) release(u *unit) {
	d.recent.Remove(u.kept)
	u.kept, d.bytes = nil, d.bytes-u.bytes
}

func (d *Decoder) touch(u *unit) {
	if u.call == d.calls {
		return
	}
	if u.call = d.calls; u.kept == nil {
		u.kept, d.bytes = d.recent.PushFront(u), d.bytes+u.bytes
	} else {
		d.recent.MoveToFront(u.kept)
	}
	for _, part := range u.parts {
		d.touch(part.unit)
	}
}
