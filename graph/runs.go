package graph

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/brasa-engine/brasa"
)

// A cutter divides edges between partitions.
type cutter[K comparable, E any] struct {
	partitions int
	// blockEdges is how many edges a task may hold.
	blockEdges int
	undirected bool
}

// parcelEdges is how many edges a task collects for each partition.
func (c cutter[K, E]) parcelEdges() int { return min(max(c.blockEdges/c.partitions, 16), pageSize) }

// bySource sends each edge to the partition of its source.
func (c cutter[K, E]) bySource(_ *brasa.Task, batches iter.Seq[[]batch[K, E]], emit func(addressed[batch[K, E]])) error {
	place, open, full := brasa.Placer[K](c.partitions), make([]batch[K, E], c.partitions), c.parcelEdges()
	flush := func(to int) {
		emit(addressed[batch[K, E]]{Key: to, Value: open[to]})
		open[to].reset()
	}
	scatter := func(sources, targets []K, values []E) {
		for i, source := range sources {
			to := place(source)
			if open[to].add(source, targets[i], values[i]); open[to].len() >= full {
				flush(to)
			}
		}
	}
	own := owner[K, E]()
	for b := range each(batches) {
		own(b)
		if scatter(b.sources, b.targets, b.values); c.undirected {
			scatter(b.targets, b.sources, b.values)
		}
		for _, id := range b.lone {
			to := place(id)
			if open[to].lone = append(open[to].lone, id); open[to].len() >= full {
				flush(to)
			}
		}
	}
	for to := range open {
		if open[to].len() > 0 {
			flush(to)
		}
	}
	return nil
}

// owner returns what makes the ids and values of a lent batch safe to keep.
func owner[K, E any]() func(*batch[K, E]) {
	if brasa.Cloner[K]() == nil && brasa.Cloner[E]() == nil {
		return func(*batch[K, E]) {}
	}
	clone := brasa.Cloner[batch[K, E]]()
	return func(b *batch[K, E]) { *b = clone(*b) }
}

// A parcel is a page of sources, or else edges in runs. Partition p's sources go to 2p and its edges
// to 2p+1, so that it meets its sources first.
type parcel[K, E any] struct {
	ids []K // of the sources, or of the edges' targets

	degrees []int
	routes  []route

	from   int
	values []E
	ends   []uint16 // the edges that end a run
}

// intoRuns numbers the sources of a partition, and sends their edges to the partitions of the targets.
// It sorts edges a block at a time, so a source may have a run for each block in one partition.
func (c cutter[K, E]) intoRuns(t *brasa.Task, batches iter.Seq[[]batch[K, E]], emit func(addressed[parcel[K, E]])) error {
	s := sorter[K, E]{cutter: c, from: t.Partition(), emit: emit, streams: make([]stream[K, E], c.partitions)}
	sources, own := t.NewNumbering[K](), owner[K, E]()
	var block []numbered[K, E]
	edges := 0
	for b := range each(batches) {
		own(b)
		sources.Append(nil, b.lone...)
		numbers := sources.Append(make([]uint32, 0, len(b.sources)), b.sources...)
		block = append(block, numbered[K, E]{numbers, slices.Clone(b.targets), slices.Clone(b.values)})
		if edges += len(numbers); edges >= c.blockEdges {
			s.sort(block, edges, len(sources.Keys()))
			block, edges = nil, 0
		}
	}
	s.sort(block, edges, len(sources.Keys()))
	for to := range s.streams {
		if s.flush(to); s.streams[to].sent > math.MaxUint32 {
			return errors.New("graph: over four billion edges lead from one partition to another: use WithPartitions")
		}
	}

	var routes []route
	for first, ids := 0, sources.Keys(); first < len(ids); first += pageSize {
		end := min(first+pageSize, len(ids))
		routes = routes[:0]
		for i, rest := range s.routes {
			n := 0
			for n < len(rest) && int(rest[n].vertex) < end {
				n++
			}
			routes, s.routes[i] = append(routes, rest[:n]...), rest[n:]
		}
		emit(addressed[parcel[K, E]]{Key: 2 * s.from, Value: parcel[K, E]{ids: ids[first:end], degrees: s.degrees[first:end], routes: routes}})
	}
	return nil
}

// numbered is edges whose sources have their numbers.
type numbered[K, E any] struct {
	sources []uint32
	targets []K
	values  []E
}

type sorter[K comparable, E any] struct {
	cutter[K, E]
	from    int
	emit    func(addressed[parcel[K, E]])
	streams []stream[K, E] // by partition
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
		st.open.from = s.from
		s.emit(addressed[parcel[K, E]]{Key: 2*to + 1, Value: st.open})
		st.sent += int64(len(st.open.ids))
		st.open.ids, st.open.values, st.open.ends = st.open.ids[:0], st.open.values[:0], st.open.ends[:0]
	}
}

// sort orders a block by source, with a counting sort, and sends its runs.
func (s *sorter[K, E]) sort(block []numbered[K, E], edges, sources int) {
	next := make([]uint32, sources)
	for _, b := range block {
		for _, source := range b.sources {
			next[source]++
		}
	}
	s.degrees = append(s.degrees, make([]int, sources-len(s.degrees))...)
	start, runs := uint32(0), 0
	for source, n := range next {
		s.degrees[source] += int(n)
		next[source], start, runs = start, start+n, runs+min(int(n), s.partitions)
	}
	targets, values := make([]K, edges), make([]E, edges)
	for _, b := range block {
		for i, source := range b.sources {
			at := next[source]
			targets[at], values[at], next[source] = b.targets[i], b.values[i], at+1
		}
	}

	place, full, firstLane := brasa.Placer[K](s.partitions), s.parcelEdges(), len(s.routes)*s.partitions
	routes, at := make([]route, 0, runs), uint32(0)
	for source, end := range next {
		first := len(routes)
		for ; at < end; at++ {
			to := place(targets[at])
			st := &s.streams[to]
			if len(st.open.ids) == full {
				s.flush(to)
			}
			if !st.running {
				st.running = true
				routes = append(routes, route{uint32(source), uint32(firstLane + to), uint32(st.sent) + uint32(len(st.open.ids))})
			}
			st.open.ids, st.open.values = append(st.open.ids, targets[at]), append(st.open.values, values[at])
		}
		for _, r := range routes[first:] {
			st := &s.streams[int(r.lane)-firstLane]
			st.running, st.open.ends = false, append(st.open.ends, uint16(len(st.open.ids)-1))
		}
	}
	s.routes = append(s.routes, routes)
}
