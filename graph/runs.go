package graph

import (
	"errors"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/brasa-engine/brasa"
)

// A cutter cuts the edges of a partition's sources into runs.
type cutter[K comparable, E any] struct {
	partitions int
	// blockEdges is how many edges a task may hold.
	blockEdges int
}

// A parcel is a page of sources, with their ids, degrees and routes. Or else it is edges in runs, with the
// ids of their targets, their values, and in ends those that end a run. Partition p's sources go to 2p and
// its edges to 2p+1, so that it meets its sources first.
type parcel[K, E any] = page[K, E]

// intoRuns numbers the sources of a partition, and sends their edges to the partitions of the targets.
// It sorts a bucket at a time, which mostly fits the processor's cache. One that does not fit memory
// is sorted in blocks, each with runs and lanes of its own.
func (c cutter[K, E]) intoRuns(t *brasa.Task, batches iter.Seq[[]batch[K, E]], emit func(parcel[K, E])) error {
	s := sorter[K, E]{cutter: c, from: t.Partition(), emit: emit, place: brasa.Placer[K](c.partitions),
		sources: t.NewNumbering[K](), streams: make([]stream[K, E], c.partitions)}
	ownIDs, ownValues, bucket := owner[K](), owner[E](), 0
	for b := range each(batches) {
		if b.to != bucket {
			bucket = b.to
			s.endBucket(pageSize)
		}
		s.sources.Append(nil, b.lone...)
		s.numbers = s.sources.Append(s.numbers, b.sources...)
		s.block.ids, s.block.values = append(s.block.ids, ownIDs(b.ids)...), append(s.block.values, ownValues(b.values)...)
		if len(s.numbers) >= c.blockEdges {
			s.endBlock()
		}
	}
	s.endBucket(1)
	for to := range s.streams {
		if s.flush(to); s.streams[to].sent > math.MaxUint32 {
			return errors.New("graph: over four billion edges lead from one partition to another: use WithPartitions")
		}
	}
	return nil
}

type sorter[K comparable, E any] struct {
	cutter[K, E]
	from    int
	emit    func(parcel[K, E])
	place   func(K) int
	streams []stream[K, E] // by partition

	// Of the bucket.
	sources *brasa.Numbering[K]
	blocks  int

	// Of the block.
	numbers, next []uint32
	block, sorted batch[K, E]

	// Of the sources from number first on, which are yet to be sent. ids lacks those of the bucket.
	first   int
	ids     []K
	degrees []int
	routes  [][]route // by block
}

// A stream is the edges from one partition to another.
type stream[K, E any] struct {
	open    parcel[K, E]
	sent    int64 // before those of open
	running bool
}

func (s *sorter[K, E]) flush(to int) {
	if st := &s.streams[to]; len(st.open.ids) > 0 {
		st.open.from, st.open.to = s.from, 2*to+1
		s.emit(st.open)
		st.sent += int64(len(st.open.ids))
		st.open.ids, st.open.values, st.open.ends = st.open.ids[:0], st.open.values[:0], st.open.ends[:0]
	}
}

// sort orders the block by source, with a counting sort. It leaves in next where each source's edges end.
func (s *sorter[K, E]) sort() {
	next, edges := append(s.next[:0], make([]uint32, len(s.sources.Keys()))...), len(s.numbers)
	for _, source := range s.numbers {
		next[source]++
	}
	start := uint32(0)
	for source, n := range next {
		next[source], start = start, start+n
	}
	targets, values := slices.Grow(s.sorted.ids[:0], edges)[:edges], slices.Grow(s.sorted.values[:0], edges)[:edges]
	for i, source := range s.numbers {
		at := next[source]
		targets[at], values[at], next[source] = s.block.ids[i], s.block.values[i], at+1
	}
	s.next, s.numbers, s.sorted.ids, s.sorted.values = next, s.numbers[:0], targets, values
	s.block.reset()
}

// endBlock sends the block's runs, and notes the routes to them.
func (s *sorter[K, E]) endBlock() {
	s.sort()
	if s.blocks == len(s.routes) {
		s.routes = append(s.routes, nil)
	}
	s.degrees = append(s.degrees, make([]int, len(s.ids)+len(s.next)-len(s.degrees))...)
	full, firstLane := min(max(s.blockEdges/s.partitions, 16), pageSize), s.blocks*s.partitions
	routes, at := s.routes[s.blocks], uint32(0)
	for source, end := range s.next {
		s.degrees[len(s.ids)+source] += int(end - at)
		vertex, first := uint32(s.first+len(s.ids)+source), len(routes)
		for ; at < end; at++ {
			to := s.place(s.sorted.ids[at])
			st := &s.streams[to]
			if len(st.open.ids) == full {
				s.flush(to)
			}
			if !st.running {
				st.running = true
				routes = append(routes, route{vertex, uint32(firstLane + to), uint32(st.sent) + uint32(len(st.open.ids))})
			}
			st.open.ids, st.open.values = append(st.open.ids, s.sorted.ids[at]), append(st.open.values, s.sorted.values[at])
		}
		for _, r := range routes[first:] {
			st := &s.streams[int(r.lane)-firstLane]
			st.running, st.open.ends = false, append(st.open.ends, uint16(len(st.open.ids)-1))
		}
	}
	s.routes[s.blocks] = routes
	s.blocks++
}

// endBucket sends pages of sources, for as long as at least the given number are left.
func (s *sorter[K, E]) endBucket(least int) {
	s.endBlock()
	s.ids, s.blocks = append(s.ids, s.sources.Keys()...), 0
	s.sources.Reset()
	var routes []route
	for len(s.ids) >= least {
		n := min(len(s.ids), pageSize)
		s.first, routes = s.first+n, routes[:0]
		for block, rest := range s.routes {
			end := sort.Search(len(rest), func(i int) bool { return int(rest[i].vertex) >= s.first })
			routes, s.routes[block] = append(routes, rest[:end]...), rest[end:]
		}
		s.emit(parcel[K, E]{to: 2 * s.from, ids: s.ids[:n], degrees: s.degrees[:n], routes: routes})
		s.ids, s.degrees = s.ids[n:], s.degrees[n:]
	}
}
