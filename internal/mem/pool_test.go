package mem

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
)

var sizes = []int{0, 1, 17, HeapMax, HeapMax + 1, PageSize, PageSize + 1, 3 * PageSize, hugePage + 1}

func filledWith(b []byte, c byte) bool { return bytes.Count(b, []byte{c}) == len(b) }

func fill(b []byte, c byte) { copy(b, bytes.Repeat([]byte{c}, len(b))) }

func TestShapeOfMemory(t *testing.T) {
	p := NewPool(1 << 30)
	defer p.Close()
	for _, n := range sizes {
		for range 2 { // fresh, then reused
			b := p.GetZeroed(n)
			if len(b) != n || cap(b) != Rounded(n) || Address(b)%8 != 0 || !filledWith(b, 0) {
				t.Fatalf("GetZeroed(%d): length %d, capacity %d, at %#x, zeroed %t", n, len(b), cap(b), Address(b), filledWith(b, 0))
			}
			if n > PageSize && cap(b) > n+n/4 {
				t.Errorf("%d bytes take %d", n, cap(b))
			}
			fill(b[:cap(b)], 0xFF)
			p.Put(b[:0])
		}
	}
	if p.Trim(); p.Resident() != 0 {
		t.Errorf("%d bytes resident after Trim", p.Resident())
	}
}

func TestHoldersNeverShareMemory(t *testing.T) {
	p := NewPool(4 << 20)
	defer p.Close()
	var wg sync.WaitGroup
	for id := range byte(4) {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(1, uint64(id)))
			var held [4][]byte
			for range 60 {
				i := byte(r.IntN(len(held)))
				mark := 1 + 4*id + i
				if !filledWith(held[i], mark) {
					t.Errorf("%d held bytes were changed", len(held[i]))
				}
				if p.Put(held[i]); r.IntN(8) == 0 {
					p.Trim()
				}
				held[i] = p.Get(sizes[r.IntN(len(sizes))])
				fill(held[i], mark)
			}
			for _, b := range held {
				p.Put(b)
			}
		})
	}
	wg.Wait()
	if p.Trim(); p.Resident() != 0 {
		t.Errorf("%d bytes resident after Trim", p.Resident())
	}
}

func TestIdleMemoryYieldsToTheLimit(t *testing.T) {
	const limit = 16 * PageSize
	p := NewPool(limit)
	defer p.Close()
	for _, size := range []int{PageSize, 4 * PageSize, 8 * PageSize, PageSize} {
		var held [][]byte
		for range limit / size {
			if held = append(held, p.Get(size)); p.Resident() > limit {
				t.Fatalf("%d bytes resident with %d in use", p.Resident(), len(held)*size)
			}
		}
		for _, b := range held {
			p.Put(b)
		}
	}
}

func TestPutAfterClose(t *testing.T) {
	p := NewPool(0)
	page, region := p.Get(PageSize), p.Get(hugePage)
	p.Close()
	p.Put(page)
	p.Put(region)
	if kept := len(p.idlePages) + len(p.idleRegions); kept != 0 {
		t.Errorf("%d unmapped ranges are kept for reuse", kept)
	}
}

func BenchmarkPage(b *testing.B) {
	p := NewPool(1 << 30)
	defer p.Close()
	for b.Loop() {
		p.Put(p.Get(PageSize))
	}
}
