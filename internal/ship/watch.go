package ship

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A Value is a decoded graph. Its data is shared with other Values, and must not be changed.
type Value struct {
	V    any // nil for globals
	unit *unit
}

// Changed returns a [*Refusal] if the data is no longer what was decoded. It only reads, so
// tasks may be running. Small data is checked by every call. Large data is checked by the
// first, and then as often as a twentieth of the time allows.
func (v *Value) Changed() error {
	if v == nil {
		return nil
	}
	if at := v.unit.changed(); at != nil {
		return at.refuse("a task has changed it: " + WriteAdvice)
	}
	return nil
}

// restFactor is how many times as long as a check took the next one waits.
const restFactor = 20

// watched is the checksums of a unit's memory.
type watched struct {
	groups []group
	large  bool
	sealed bool
	spoilt atomic.Pointer[origin] // of the data that has changed

	mu   sync.Mutex
	next time.Time // when a large unit is due again
}

// A group is memory that belongs to one variable.
type group struct {
	at      origin
	regions []region
	local   *variable // a variable that is the executor's own, and has no regions
	entries int       // in its maps
	sum     uint64
}

// A region is n values at p, or else the map p.
type region struct {
	*layout
	p unsafe.Pointer
	n int
}

const wholeMap = -1

func (d *decoder) watch(r region) { d.add(d.at, r) }

func (w *watched) add(at origin, r region) {
	if len(w.groups) == 0 || w.groups[len(w.groups)-1].at != at {
		w.groups = append(w.groups, group{at: at})
	}
	g := &w.groups[len(w.groups)-1]
	g.regions = append(g.regions, r)
}

// seal takes the checksums, once.
func (w *watched) seal() {
	if w.sealed {
		return
	}
	const regionCost, entryCost = 64, 256 // in bytes that take as long to hash
	var cost uintptr
	for i := range w.groups {
		g := &w.groups[i]
		g.entries = g.countEntries()
		g.sum = g.checksum()
		cost += uintptr(g.entries) * entryCost
		for _, r := range g.regions {
			cost += regionCost + uintptr(max(r.n, 0))*r.size
		}
		w.large = w.large || g.local != nil && g.local.large.Load()
	}
	w.sealed, w.large = true, w.large || cost > 16*partSize
}

// changed names the variable that has changed, if it knows one. A unit that has changed is
// never handed out again.
func (u *unit) changed() *origin {
	if at := u.spoilt.Load(); at != nil {
		return at
	}
	at, found := u.check()
	for i := 0; !found && i < len(u.parts); i++ {
		if inner := u.parts[i].changed(); inner != nil {
			if at, found = *inner, true; at.name == "" {
				at = u.parts[i].at
			}
		}
	}
	if found {
		u.spoilt.Store(new(at))
	}
	return u.spoilt.Load()
}

func (w *watched) check() (at origin, changed bool) {
	if w.large {
		if !w.mu.TryLock() {
			return origin{}, false
		}
		defer w.mu.Unlock()
		start := time.Now()
		if start.Before(w.next) {
			return origin{}, false
		}
		defer func() { w.next = time.Now().Add(restFactor * time.Since(start)) }()
	}
	for i := range w.groups {
		// Lengths come first: ranging over a map that a task is filling would be fatal.
		if g := &w.groups[i]; g.countEntries() != g.entries || g.checksum() != g.sum {
			return g.at, true
		}
	}
	return origin{}, false
}

func (g *group) countEntries() (n int) {
	for i := range g.regions {
		if r := &g.regions[i]; r.n == wholeMap {
			n += r.value(unsafe.Pointer(&r.p)).Len()
		}
	}
	return n
}

func (g *group) checksum() (sum uint64) {
	if g.local != nil {
		hash, _ := g.local.fingerprint(&survey{reach: newReach()}) // a failure gives another hash
		return xxhash.Sum64(hash[:])
	}
	for i := range g.regions {
		if r := &g.regions[i]; r.n == wholeMap {
			sum = mix(sum, r.mapChecksum())
		} else {
			sum = mix(sum, r.checksum(r.p, r.n))
		}
	}
	return sum
}

func (r *region) mapChecksum() (sum uint64) {
	key, value := reflect.New(r.key.typ), reflect.New(r.elem.typ)
	k, v := key.Elem(), value.Elem()
	for it := r.value(unsafe.Pointer(&r.p)).MapRange(); it.Next(); {
		k.SetIterKey(it)
		v.SetIterValue(it)
		sum += mix(r.key.checksum(key.UnsafePointer(), 1), r.elem.checksum(value.UnsafePointer(), 1))
	}
	return sum
}

// checksum hashes the memory of n values, and follows no pointer.
func (l *layout) checksum(p unsafe.Pointer, n int) (sum uint64) {
	if l.dense() {
		return xxhash.Sum64(bytesAt(p, uintptr(n)*l.size))
	}
	for i := range n {
		for _, s := range l.spans {
			sum = mix(sum, xxhash.Sum64(bytesAt(unsafe.Add(l.index(p, i), s.start), s.end-s.start)))
		}
	}
	return sum
}
