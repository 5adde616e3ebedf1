package graph

import (
	"context"
	"iter"
	"slices"

	"github.com/brasa-engine/brasa"
)

const (
	// pageSize is the vertices, the edges or the messages in one row. A superstep reads a page
	// for each active vertex, and a row has a fixed cost.
	pageSize = 1024
	// lastOfRun marks the target of a run's last edge.
	lastOfRun = 1 << 31
)

// A layout is a graph in pages.
//
// Each partition numbers its vertices from 0, sources first. It holds the edges that lead to them,
// in runs: a run is the edges from one source. The source has a route to each of its runs, so it
// sends a message once to a partition, which passes it along the run. Runs lie in the order of
// their sources, so a superstep reads all pages in order.
type layout[K comparable, E any] struct {
	// pages has, in each partition: the routes of each page of sources, the edges, the ids of
	// each page of vertices, and a directory.
	pages brasa.Dataset[page[K, E]]
	size
	// partitions is that of pages, and width that of results.
	partitions, width int
}

type size struct{ Vertices, Edges, Pages int64 }

// A page has one of its groups of fields set.
type page[K, E any] struct {
	routes []route

	targets []uint32
	values  []E

	ids     []K
	degrees []int

	directory *directory
}

// A route leads from a vertex to one of its runs.
type route struct {
	vertex uint32
	// lane modulo the number of partitions is the run's. Within a lane, positions rise with vertices.
	lane uint32
	// position counts the edges that the vertex's partition has in that of the run.
	position uint32
}

type directory struct {
	size
	// firstEdges and firstIDs are positions of pages.
	firstEdges, firstIDs int
	// starts has the position of the first edge from each partition.
	starts []int64
}

func directoryOf[K, E any](pages *brasa.Indexed[page[K, E]]) directory {
	d := *pages.At(pages.Len() - 1).directory
	d.starts = slices.Clone(d.starts)
	return d
}

func (d definition[K, E]) layOut(ctx context.Context) (*layout[K, E], error) {
	buckets, width, err := d.bySource(ctx)
	if err != nil {
		return nil, err
	}
	c, err := d.choose(ctx, buckets)
	if err != nil {
		return nil, err
	}
	l := &layout[K, E]{partitions: c.partitions, width: width}
	parcels := buckets.Values().Coalesce(c.partitions).
		MapBlocks(brasa.With(c, func(c cutter[K, E]) blockFunc[batch[K, E], addressed[parcel[K, E]]] { return c.intoRuns }))
	l.pages = send(parcels, 2*c.partitions).Values().Coalesce(c.partitions).MapBlocks(paginate[K, E]).CacheIndexed()
	l.size, err = l.pages.MapBlocks(measure[K, E]).Reduce(ctx, addSizes)
	return l, err
}

type (
	blockFunc[T, U any] = func(*brasa.Task, iter.Seq[[]T], func(U)) error
	// addressed is a row with the partition that it goes to.
	addressed[T any] = brasa.Pair[int, T]
)

// send moves rows to their partitions. Those with a negative address go to the first.
func send[T any](rows brasa.Dataset[addressed[T]], partitions int) brasa.Pairs[int, T] {
	return brasa.AsPairs(rows).PartitionBy(brasa.NewPartitioner(partitions, partitionOf))
}

func partitionOf(address int) int { return max(address, 0) }

// owner returns what makes the elements of a lent slice safe to keep, in place.
func owner[T any]() func([]T) []T {
	clone := brasa.Cloner[T]()
	return func(values []T) []T {
		for i := 0; clone != nil && i < len(values); i++ {
			values[i] = clone(values[i])
		}
		return values
	}
}

// each visits the rows of blocks.
func each[T any](blocks iter.Seq[[]T]) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for block := range blocks {
			for i := range block {
				if !yield(&block[i]) {
					return
				}
			}
		}
	}
}

// paginate makes the pages of a partition. Its sources come first, and then edges by the
// partition of their source.
func paginate[K comparable, E any](t *brasa.Task, parcels iter.Seq[[]parcel[K, E]], emit func(page[K, E])) error {
	vertices, own := t.NewNumbering[K](), owner[E]()
	d := directory{starts: make([]int64, t.Partitions())}
	var degrees []int
	var numbers []uint32
	var open page[K, E]
	from := -1
	for p := range each(parcels) {
		if numbers = vertices.Append(numbers[:0], p.ids...); len(p.degrees) > 0 {
			degrees = append(degrees, p.degrees...)
			d.firstEdges++
			emit(page[K, E]{routes: p.routes})
			continue
		}
		if p.from != from {
			from, d.starts[p.from] = p.from, d.Edges
		}
		d.Edges += int64(len(numbers))
		for _, i := range p.ends {
			numbers[i] |= lastOfRun
		}
		for rest, values := numbers, own(p.values); len(rest) > 0; {
			n := min(len(rest), pageSize-len(open.targets))
			open.targets, open.values = append(open.targets, rest[:n]...), append(open.values, values[:n]...)
			if rest, values = rest[n:], values[n:]; len(open.targets) == pageSize {
				emit(open)
				open.targets, open.values = open.targets[:0], open.values[:0]
			}
		}
	}
	if len(open.targets) > 0 {
		emit(open)
	}
	ids := vertices.Keys()
	degrees = append(degrees, make([]int, len(ids)-len(degrees))...)
	for first := 0; first < len(ids); first += pageSize {
		end := min(first+pageSize, len(ids))
		emit(page[K, E]{ids: ids[first:end], degrees: degrees[first:end]})
		d.Pages++
	}
	d.Vertices, d.firstIDs = int64(len(ids)), d.firstEdges+int((d.Edges+pageSize-1)/pageSize)
	emit(page[K, E]{directory: &d})
	return nil
}

func measure[K, E any](_ *brasa.Task, pages iter.Seq[[]page[K, E]], emit func(size)) error {
	for p := range each(pages) {
		if p.directory != nil {
			emit(p.directory.size)
		}
	}
	return nil
}

func addSizes(a, b size) size {
	return size{a.Vertices + b.Vertices, a.Edges + b.Edges, a.Pages + b.Pages}
}
