package graph

import (
	"cmp"
	"context"
	"iter"
	"math"
	"reflect"
	"slices"

	"github.com/brasa-engine/brasa"
)

const (
	// pageSize is the vertices, the edges or the messages in one row. A superstep reads a page
	// for each active vertex, and a row has a fixed cost.
	pageSize = 1024
	// lastOfRun marks the target of a run's last edge.
	lastOfRun = 1 << 31

	// minEdges is the least that is worth a partition.
	minEdges      = 32 << 10
	maxPartitions = 1 << 14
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

// A batch is edges, and vertices that may have none.
type batch[K, E any] struct {
	sources, targets []K
	values           []E
	lone             []K
}

func (b *batch[K, E]) add(source, target K, value E) {
	b.sources, b.targets, b.values = append(b.sources, source), append(b.targets, target), append(b.values, value)
}

func (b *batch[K, E]) len() int { return len(b.sources) + len(b.lone) }

func (b *batch[K, E]) reset() {
	b.sources, b.targets, b.values, b.lone = b.sources[:0], b.targets[:0], b.values[:0], b.lone[:0]
}

func (d definition[K, E]) layOut(ctx context.Context) (*layout[K, E], error) {
	batches := d.edges.MapPartitions(batchEdges[K, E])
	for _, ids := range d.vertices {
		batches = batches.Union(ids.MapPartitions(batchVertices[K, E]))
	}
	batches = batches.Cache()
	defer batches.Unpersist()
	loads, err := batches.MapBlocks(weigh[K, E]).Collect(ctx)
	if err != nil {
		return nil, err
	}
	c := d.choose(loads)
	l := &layout[K, E]{partitions: c.partitions, width: max(len(loads), 1)}
	bySource := send(batches.MapBlocks(brasa.With(c, func(c cutter[K, E]) blockFunc[batch[K, E], addressed[batch[K, E]]] { return c.bySource })), c.partitions)
	parcels := bySource.MapBlocks(brasa.With(c, func(c cutter[K, E]) blockFunc[batch[K, E], addressed[parcel[K, E]]] { return c.intoRuns }))
	l.pages = send(parcels, 2*c.partitions).Coalesce(c.partitions).MapBlocks(paginate[K, E]).CacheIndexed()

	l.size, err = l.pages.MapBlocks(measure[K, E]).Reduce(ctx, addSizes)
	return l, err
}

type (
	blockFunc[T, U any] = func(*brasa.Task, iter.Seq[[]T], func(U)) error
	// addressed is a row with the partition that it goes to.
	addressed[T any] = brasa.Pair[int, T]
)

func send[T any](rows brasa.Dataset[addressed[T]], partitions int) brasa.Dataset[T] {
	return brasa.AsPairs(rows).PartitionBy(brasa.NewPartitioner(partitions, itself)).Values()
}

func itself(partition int) int { return partition }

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

func batchEdges[K comparable, E any](_ *brasa.Task, edges iter.Seq[Edge[K, E]], emit func(batch[K, E])) error {
	var b batch[K, E]
	for edge := range edges {
		if b.add(edge.Source, edge.Target, edge.Value); len(b.sources) == pageSize {
			emit(b)
			b.reset()
		}
	}
	emit(b)
	return nil
}

func batchVertices[K, E any](_ *brasa.Task, ids iter.Seq[K], emit func(batch[K, E])) error {
	var b batch[K, E]
	for id := range ids {
		if b.lone = append(b.lone, id); len(b.lone) == pageSize {
			emit(b)
			b.reset()
		}
	}
	emit(b)
	return nil
}

// A load is the rows of a partition of the input, and the memory that their task had.
type load struct{ rows, memory int64 }

func weigh[K, E any](t *brasa.Task, batches iter.Seq[[]batch[K, E]], emit func(load)) error {
	l := load{memory: t.Memory()}
	for b := range each(batches) {
		l.rows += int64(b.len())
	}
	emit(l)
	return nil
}

// choose gives each slot a partition, and makes more if one would not fit a task's memory even
// were every edge to bring a new vertex.
func (d definition[K, E]) choose(loads []load) cutter[K, E] {
	rows, memory := int64(0), int64(math.MaxInt32)
	for _, l := range loads {
		rows, memory = rows+l.rows, min(memory, l.memory)
	}
	if d.undirected {
		rows *= 2
	}
	perEdge := int64(160 + 4*reflect.TypeFor[K]().Size() + 2*reflect.TypeFor[E]().Size())
	edges, slots := max(memory/perEdge, minEdges), int64(d.engine.Slots())
	waves := (rows + edges*slots - 1) / (edges * slots)
	partitions := int(max(min(waves*slots, (rows+minEdges-1)/minEdges, maxPartitions), 1))
	return cutter[K, E]{partitions: cmp.Or(d.partitions, partitions), blockEdges: int(2 * edges), undirected: d.undirected}
}

// paginate makes the pages of a partition. Its sources come first, and then edges by the
// partition of their source.
func paginate[K comparable, E any](t *brasa.Task, parcels iter.Seq[[]parcel[K, E]], emit func(page[K, E])) error {
	vertices, clone := t.NewNumbering[K](), brasa.Cloner[[]E]()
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
		for rest, values := numbers, clone(p.values); len(rest) > 0; {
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
