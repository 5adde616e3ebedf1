// Package mem hands out the engine's bulk memory. It lives outside the Go heap, so the
// collector neither scans it nor doubles it, and it is backed by huge pages where the
// system has them.
//
// Memory from a Pool must never hold a Go pointer, and nothing that user code can keep
// may point into it: it is reused as soon as it is put back.
package mem

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"
	"unsafe"
)

const (
	// PageSize is the unit that spools and arenas grow by.
	PageSize = 256 << 10
	// HeapMax is the largest request that is served from the Go heap.
	HeapMax = 64 << 10

	hugePage = 2 << 20
	// idleRegionMax bounds the regions kept for reuse, so that a table that doubled
	// many times does not keep every smaller copy resident.
	idleRegionMax = 32 << 20
)

// A Pool recycles memory. It never refuses a request, since its users keep to their own
// shares. It gives idle memory back rather than let the total pass its limit.
type Pool struct {
	limit int

	mu          sync.Mutex
	resident    int               // bytes in use or idle
	mappings    map[*byte]mapping // by first byte; those of pages last until Close
	idlePages   [][]byte
	coldPages   [][]byte // mapped but not resident
	idleRegions [][]byte // oldest first
	closed      bool
}

// NewPool returns a Pool that aims to keep at most limit bytes resident.
func NewPool(limit int64) *Pool {
	return &Pool{limit: int(min(limit, math.MaxInt)), mappings: map[*byte]mapping{}}
}

// Rounded is the memory that a request for n bytes takes.
func Rounded(n int) int {
	switch {
	case n <= HeapMax:
		return max(16, n)
	case n <= PageSize:
		return PageSize
	}
	step := 1 << (bits.Len(uint(n-1)) - 3) // four sizes for each power of two
	return (n + step - 1) &^ (step - 1)
}

// Get returns n bytes of any content, aligned to 8, with capacity Rounded(n).
func (p *Pool) Get(n int) []byte {
	b, _ := p.get(n)
	return b
}

// GetZeroed is Get with the bytes cleared.
func (p *Pool) GetZeroed(n int) []byte {
	b, zeroed := p.get(n)
	if !zeroed {
		clear(b)
		return b
	}
	// A fresh page that is read first is mapped twice, and the second time interrupts every
	// other processor. So each is written now.
	for i := 0; i < len(b); i += 4096 {
		b[i] = 0
	}
	return b
}

func (p *Pool) get(n int) (b []byte, zeroed bool) {
	size := Rounded(n)
	if size <= HeapMax {
		return Cast[byte](make([]uint64, (size+7)/8))[:n:size], true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if size == PageSize {
		return p.page()[:n], false
	}
	if i := slices.IndexFunc(p.idleRegions, func(r []byte) bool { return len(r) == size }); i >= 0 {
		b = p.idleRegions[i]
		p.idleRegions = slices.Delete(p.idleRegions, i, i+1)
		return b[:n], false
	}
	p.shrink(p.limit-size, idleRegionMax)
	b = p.mapRegion(size)
	p.resident += size
	return b[:n], true
}

func (p *Pool) page() []byte {
	if len(p.idlePages) > 0 {
		return pop(&p.idlePages)
	}
	p.shrink(p.limit-PageSize, idleRegionMax)
	if len(p.coldPages) == 0 {
		p.coldPages = slices.Collect(slices.Chunk(p.mapRegion(4*hugePage), PageSize))
		slices.Reverse(p.coldPages)
	}
	p.resident += PageSize
	return pop(&p.coldPages)
}

func (p *Pool) mapRegion(size int) []byte {
	m, b, err := mapMemory(size)
	if err != nil {
		panic(fmt.Errorf("the system refused %d bytes of memory; lower BRASA_MEMORY: %w", size, err))
	}
	p.mappings[&b[0]] = m
	return b
}

// Put takes back what Get returned, at any length. Nil is allowed.
func (p *Pool) Put(b []byte) {
	if b = b[:cap(b)]; len(b) <= HeapMax {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed: // b's addresses may be another's by now, and releasing them would zero them
	case len(b) == PageSize:
		p.idlePages = append(p.idlePages, b)
	default:
		p.idleRegions = append(p.idleRegions, b)
	}
}

// shrink releases idle memory until at most resident bytes are held in all, of which at
// most idleRegions are in idle regions.
func (p *Pool) shrink(resident, idleRegions int) {
	idle := 0
	for _, r := range p.idleRegions {
		idle += len(r)
	}
	for len(p.idleRegions) > 0 && (p.resident > resident || idle > idleRegions) {
		r := p.idleRegions[0]
		p.idleRegions = p.idleRegions[1:]
		p.mappings[&r[0]].unmap()
		delete(p.mappings, &r[0])
		p.resident -= len(r)
		idle -= len(r)
	}
	for len(p.idlePages) > 0 && p.resident > resident {
		page := pop(&p.idlePages)
		release(page)
		p.coldPages = append(p.coldPages, page)
		p.resident -= PageSize
	}
}

// Trim gives all idle memory back to the system.
func (p *Pool) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shrink(0, 0)
}

// Resident is the number of bytes in use or kept for reuse.
func (p *Pool) Resident() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(p.resident)
}

// Close unmaps everything. No memory of the Pool may be touched afterwards, but it may
// still be put back.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.mappings {
		m.unmap()
	}
	clear(p.mappings)
	p.closed = true
	p.idlePages, p.coldPages, p.idleRegions, p.resident = nil, nil, nil, 0
}

func pop(list *[][]byte) []byte {
	last := len(*list) - 1
	b := (*list)[last]
	*list = (*list)[:last]
	return b
}

// Cast views a slice of one pointer-free type as a slice of another.
func Cast[To, From any](s []From) []To {
	var from From
	var to To
	n := uintptr(len(s)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}
