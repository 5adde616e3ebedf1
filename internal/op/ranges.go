package op

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// Ranges places records in partitions that follow one another in an order.
type Ranges struct {
	Order record.Order
	N     int
	// Spread lets a frequent key fill several partitions, in the order of its rows.
	Spread bool
	// Bounds[i] is the first place of partition i+1. Any bounds give a correct sort; good
	// ones give even partitions.
	Bounds []Place
}

// A Place is a record's rank in a stable sort: its key, then where it came from. For an
// order on rows, Key is the row.
type Place struct {
	Key  []byte
	From int // -1 is before all records with the key
	Row  int64
}

// Parts implements [plan.Partitioner].
func (r *Ranges) Parts() int { return r.N }

// Gathers implements [plan.Partitioner].
func (r *Ranges) Gathers() bool { return !r.Spread }

func (*Ranges) String() string { return "by range" }

// Choose sets the bounds from samples, which it reorders.
func (r *Ranges) Choose(samples []Sampled) {
	if len(samples) == 0 {
		return
	}
	compare := func(a, b int) int { return r.Order.By.Compare(samples[a].Key, samples[b].Key) }
	if r.Order.Rows != nil {
		slots := r.Order.Rows.NewSlots(len(samples))
		for i, s := range samples {
			slots.Load(i, s.Key)
		}
		compare = slots.Compare
	}
	order, total := make([]int, len(samples)), 0.0
	for i, s := range samples {
		order[i], total = i, total+s.Weight
	}
	// Samples arrive in the order of their rows, so their index breaks ties.
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })

	before := 0.0
	for i, at := range order {
		bound := samples[at].Place
		if !r.Spread || i == 0 || compare(order[i-1], at) != 0 {
			bound.From = -1
		}
		for len(r.Bounds) < r.N-1 && before+samples[at].Weight/2 > total*float64(len(r.Bounds)+1)/float64(r.N) {
			r.Bounds = append(r.Bounds, bound)
		}
		before += samples[at].Weight
	}
}

// search counts the bounds in [first, end) that a record is not before, from first.
// compare orders the record's key and that of a bound.
func (r *Ranges) search(first, end, from int, row int64, compare func(bound int) int) int {
	return first + sort.Search(end-first, func(i int) bool {
		if c := compare(first + i); c != 0 {
			return c < 0
		}
		bound := &r.Bounds[first+i]
		return from < bound.From || from == bound.From && row < bound.Row
	})
}

// Route implements [exec.Router].
func (r *Ranges) Route(*exec.Task, *plan.Node) func(record.Record, int, int64) int {
	n := len(r.Bounds)
	if r.Order.Rows != nil {
		slots := r.Order.Rows.NewSlots(n + 1)
		for i, bound := range r.Bounds {
			slots.Load(i, bound.Key)
		}
		return func(rec record.Record, from int, row int64) int {
			slots.Load(n, rec.Value)
			return r.search(0, n, from, row, func(i int) int { return slots.Compare(n, i) })
		}
	}
	// The ranks are padded to a power of two, so that the search needs no branch. ties[i]
	// is the end of the bounds whose rank is that of bound i.
	by, ranks, ties := r.Order.By, make([]uint64, 1<<bits.Len(uint(n))), make([]int, n+1)
	for i := len(ranks) - 1; i >= 0; i-- {
		if ranks[i] = ^uint64(0); i < n {
			if ranks[i], ties[i] = by.Rank(r.Bounds[i].Key), i+1; ranks[i] == ranks[i+1] && i+1 < n {
				ties[i] = ties[i+1]
			}
		}
	}
	return func(rec record.Record, from int, row int64) int {
		rank, at := by.Rank(rec.Key), 0
		for step := len(ranks) / 2; step > 0; step /= 2 {
			_, below := bits.Sub64(ranks[at+step-1], rank, 0)
			at += step & -int(below)
		}
		if ranks[at] != rank || at == n {
			return at
		}
		return r.search(at, ties[at], from, row, func(i int) int { return by.Compare(rec.Key, r.Bounds[i].Key) })
	}
}

// Span implements [Partitioner].
func (r *Ranges) Span(low, high []byte) (first, end int) {
	if r.Order.By == record.Descending {
		low, high = high, low
	}
	locate := func(key []byte, from int, row int64) int {
		return r.search(0, len(r.Bounds), from, row, func(i int) int { return r.Order.By.Compare(key, r.Bounds[i].Key) })
	}
	return locate(low, 0, -1), locate(high, 1<<30, 0) + 1
}
