package record

import "github.com/brasa-engine/brasa/internal/mem"

// A Ref is the place of a record in an [Arena]. Its top byte is 0.
type Ref uint64

// An Arena holds records in pages, where they never move.
type Arena struct {
	Pool *mem.Pool

	pages [][]byte
	bytes int
}

// Add copies r in.
func (a *Arena) Add(r Record) Ref {
	last := len(a.pages) - 1
	if last < 0 || cap(a.pages[last])-len(a.pages[last]) < MaxSize(r) || len(a.pages[last]) > mem.PageSize {
		if last >= 0 {
			a.bytes += cap(a.pages[last]) - len(a.pages[last])
		}
		a.pages = append(a.pages, a.Pool.Get(max(mem.PageSize, MaxSize(r)))[:0])
		last++
	}
	at := len(a.pages[last])
	page := Append(a.pages[last], r)
	a.pages[last] = a.pages[last][:len(page)]
	a.bytes += len(page) - at
	return ref(last, at)
}

func ref(page, at int) Ref { return Ref(page)<<32 | Ref(at) }

// At returns a record.
func (a *Arena) At(ref Ref) Record {
	r, _ := Next(a.pages[ref>>32][uint32(ref):])
	return r
}

// Address is where a record starts, for prefetching.
func (a *Arena) Address(ref Ref) uintptr {
	return mem.Address(a.pages[ref>>32]) + uintptr(uint32(ref))
}

// Bytes is the memory in use, without the free end of the last page.
func (a *Arena) Bytes() int { return a.bytes }

// Reset frees all records.
func (a *Arena) Reset() {
	for _, page := range a.pages {
		a.Pool.Put(page)
	}
	a.pages, a.bytes = a.pages[:0], 0
}
