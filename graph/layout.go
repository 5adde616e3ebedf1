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

// A page is the row of every dataset that makes or holds a layout, since the compiler takes long over
// each row type. A page of a layout has routes, or targets and values, or ids and degrees, or a
// directory. [batch] and [parcel] are its other uses.
type page[K, E any] struct {
	sources, ids []K
	values       []E
	lone         []K
	targets      []uint32
	ends         []uint16
	degrees      []int
	routes       []route
	directory    *directory

	// from and to are the partitions that a shuffle moves it between.
	from, to int
	count    int64
}

func pageAddress[K, E any](p page[K, E]) int { return p.to }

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
	parcels := buckets.Coalesce(c.partitions).
		MapBlocks(brasa.With(c, func(c cutter[K, E]) blockFunc[batch[K, E], parcel[K, E]] { return c.intoRuns }))
	l.pages = parcels.RepartitionBy(2*c.partitions, pageAddress[K, E]).Coalesce(c.partitions).MapBlocks(paginate[K, E]).CacheIndexed()
	directories, err := l.pages.MapBlocks(lastPage[K, E]).Collect(ctx)
	for _, p := range directories {
		l.size = size{l.Vertices + p.directory.Vertices, l.Edges + p.directory.Edges, l.Pages + p.directory.Pages}
	}
	return l, err
}

type blockFunc[T, U any] = func(*brasa.Task, iter.Seq[[]T], func(U)) error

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

func lastPage[K, E any](_ *brasa.Task, pages iter.Seq[[]page[K, E]], emit func(page[K, E])) error {
	for p := range each(pages) {
		if p.directory != nil {
			emit(*p)
		}
	}
	return nil
}
