package record

import (
	"cmp"
	"slices"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/work"
)

// maxEntries keeps the radix sort's 32-bit counts from overflowing.
const maxEntries = 1 << 30

// A Sorter sorts any number of records within its task's quota. When memory is full it
// spills a sorted run, and in the end it merges the runs.
//
// Add every record, call Finish, read with Next, and Close.
type Sorter struct {
	env   *work.Env
	order Order
	// A record in memory costs its bytes times perByte, plus perRecord.
	perByte, perRecord int

	arena   Arena
	count   int
	largest int
	runs    []*Buffer

	memory  []byte  // under entries
	entries []entry // sorted, and not yet read
	ahead   [16]uintptr
	merger  *merger

	// Rank is the [By.Rank] of the record that Next returned last.
	Rank uint64
}

// NewSorter returns an empty Sorter.
func NewSorter(env *work.Env, order Order) *Sorter {
	s := &Sorter{env: env, order: order, arena: Arena{Pool: env.Pool}, perByte: 1, perRecord: 2 * entrySize}
	if order.Rows != nil { // decoded rows live on the Go heap, where everything costs double
		s.perByte, s.perRecord = 5, entrySize+2*order.Rows.RowSize()
	}
	return s
}

// Add copies r in.
func (s *Sorter) Add(r Record) {
	s.arena.Add(r)
	s.count++
	s.largest = max(s.largest, len(r.Key)+len(r.Value))
	if s.arena.Bytes()*s.perByte+s.count*s.perRecord > s.env.Quota || s.count == maxEntries {
		s.spill()
	}
}

func (s *Sorter) spill() {
	s.sort()
	s.runs = append(s.runs, &Buffer{Env: s.env})
	s.drain(s.runs[len(s.runs)-1])
}

// drain moves all that Next gives into a run.
func (s *Sorter) drain(run *Buffer) {
	for r, ok := s.Next(); ok; r, ok = s.Next() {
		run.Add(r)
	}
	run.park()
	s.release()
}

// sort orders the records in memory.
func (s *Sorter) sort() {
	if s.order.Rows != nil {
		s.sortRows()
		return
	}
	s.memory = s.env.Pool.Get(2 * s.count * entrySize)
	all := mem.Cast[entry](s.memory)
	s.entries = all[:s.count]
	i, by := 0, s.order.By
	for p, page := range s.arena.pages {
		for rest := page; len(rest) > 0; i++ {
			at := len(page) - len(rest)
			var r Record
			r, rest = Next(rest)
			all[i] = entry{by.Rank(r.Key), ref(p, at)}
		}
	}
	(&keySort{arena: &s.arena, by: by, spare: all[s.count:]}).sort(s.entries)
}

// sortRows sorts with the user's function. An entry's rank is its slot.
func (s *Sorter) sortRows() {
	s.memory = s.env.Pool.Get(s.count * entrySize)
	s.entries = mem.Cast[entry](s.memory)[:0]
	slots := s.order.Rows.NewSlots(s.count)
	for p, page := range s.arena.pages {
		for rest := page; len(rest) > 0; {
			slot := len(s.entries)
			s.entries = append(s.entries, entry{uint64(slot), ref(p, len(page)-len(rest))})
			var r Record
			r, rest = Next(rest)
			slots.Load(slot, r.Value)
		}
	}
	slices.SortFunc(s.entries, func(a, b entry) int {
		s.env.Poll()
		if c := slots.Compare(int(a.rank), int(b.rank)); c != 0 {
			return c
		}
		return cmp.Compare(a.rank, b.rank)
	})
}

// Finish ends the input.
func (s *Sorter) Finish() {
	if len(s.runs) == 0 {
		s.sort()
		return
	}
	if s.count > 0 {
		s.spill()
	}
	// Each run being merged holds a block in memory. If there are too many, neighbours
	// are merged first, which keeps equal records in order.
	fanIn := min(max(s.env.Quota/(2*(blockSize+s.largest*s.perByte)), 2), 256)
	for at := 0; len(s.runs) > fanIn; at++ {
		if at+1 >= len(s.runs) {
			at = 0
		}
		n := min(fanIn, len(s.runs)-fanIn+1, len(s.runs)-at)
		s.merge(s.runs[at : at+n])
		merged := &Buffer{Env: s.env}
		s.runs = slices.Insert(s.runs, at+n, merged)
		s.drain(merged)
		for _, run := range s.runs[at : at+n] {
			run.Reset()
		}
		s.runs = slices.Delete(s.runs, at, at+n)
	}
	s.merge(s.runs)
}

func (s *Sorter) merge(runs []*Buffer) {
	s.merger = &merger{order: s.order}
	s.merger.open(runs)
}

// Next returns the next record in order.
func (s *Sorter) Next() (r Record, ok bool) {
	if s.merger != nil {
		r, s.Rank, ok = s.merger.next()
		return r, ok
	}
	if len(s.entries) == 0 {
		return Record{}, false
	}
	s.env.Poll()
	if n := len(s.ahead); len(s.entries)%n == 0 && len(s.entries) >= 2*n {
		for i, e := range s.entries[n : 2*n] {
			s.ahead[i] = s.arena.Address(e.ref)
		}
		mem.Prefetch(s.ahead[:], min(s.arena.Bytes()/s.count, 512))
	}
	e := s.entries[0]
	s.entries, s.Rank = s.entries[1:], e.rank
	return s.arena.At(e.ref), true
}

func (s *Sorter) release() {
	if s.merger != nil {
		s.merger.close()
	}
	s.env.Pool.Put(s.memory)
	s.arena.Reset()
	s.memory, s.entries, s.merger, s.count = nil, nil, nil, 0
}

// Close frees the Sorter's memory and runs.
func (s *Sorter) Close() {
	s.release()
	for _, run := range s.runs {
		run.Reset()
	}
}
