package graph

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"slices"

	"github.com/brasa-engine/brasa"
)

const (
	// minEdges is the least that is worth a partition.
	minEdges      = 32 << 10
	maxPartitions = 1 << 14
	// unsentEdges is what a task holds for all buckets together.
	unsentEdges = 64 << 10
)

// A batch is edges from the sources of one bucket, which lead to its ids, and lone vertices of
// the bucket that may have none. Bucket 0 also gets the batches that only count the others.
type batch[K, E any] = page[K, E]

func (b *page[K, E]) reset() {
	b.sources, b.ids, b.values, b.lone = b.sources[:0], b.ids[:0], b.values[:0], b.lone[:0]
}

// bySource shuffles the edges into buckets by the hash of their source, and also returns the
// partitions of the input. The graph's size is not yet known, so there are many buckets, and a
// partition will be some neighbouring ones.
func (d definition[K, E]) bySource(ctx context.Context) (buckets brasa.Dataset[batch[K, E]], width int, err error) {
	if width, err = d.edges.Partitions(ctx); err != nil {
		return buckets, 0, err
	}
	s := scatterer[K, E]{buckets: cmp.Or(d.partitions, d.engine.Slots()), undirected: d.undirected}
	for s.buckets < max(256, 8*width) && 2*s.buckets <= maxPartitions {
		s.buckets *= 2
	}
	type emitter = func(batch[K, E])
	batches := d.edges.MapPartitions(brasa.With(s, func(s scatterer[K, E]) func(*brasa.Task, iter.Seq[Edge[K, E]], emitter) error { return s.edges }))
	for _, ids := range d.vertices {
		batches = batches.Union(ids.MapPartitions(brasa.With(s, func(s scatterer[K, E]) func(*brasa.Task, iter.Seq[K], emitter) error { return s.vertices })))
	}
	return batches.RepartitionBy(s.buckets, pageAddress[K, E]), max(width, 1), nil
}

type scatterer[K comparable, E any] struct {
	buckets    int
	undirected bool
}

func (s scatterer[K, E]) edges(_ *brasa.Task, edges iter.Seq[Edge[K, E]], emit func(batch[K, E])) error {
	o := s.open(emit)
	for edge := range edges {
		if o.add(edge.Source, edge.Target, edge.Value); s.undirected {
			o.add(edge.Target, edge.Source, edge.Value)
		}
	}
	o.close()
	return nil
}

func (s scatterer[K, E]) vertices(_ *brasa.Task, ids iter.Seq[K], emit func(batch[K, E])) error {
	o := s.open(emit)
	for id := range ids {
		to := o.place(id)
		if o.batches[to].lone = append(o.batches[to].lone, id); len(o.batches[to].lone) == o.full {
			o.flush(to)
		}
	}
	o.close()
	return nil
}

// openBatches are those that a task is filling.
type openBatches[K, E any] struct {
	batches []batch[K, E]
	place   func(K) int
	emit    func(batch[K, E])
	full    int
	count   int64
}

func (s scatterer[K, E]) open(emit func(batch[K, E])) *openBatches[K, E] {
	return &openBatches[K, E]{batches: make([]batch[K, E], s.buckets), place: brasa.Placer[K](s.buckets), emit: emit, full: max(unsentEdges/s.buckets, 16)}
}

func (o *openBatches[K, E]) add(source, target K, value E) {
	to := o.place(source)
	b := &o.batches[to]
	b.sources, b.ids, b.values = append(b.sources, source), append(b.ids, target), append(b.values, value)
	if len(b.sources) == o.full {
		o.flush(to)
	}
}

func (o *openBatches[K, E]) flush(to int) {
	if b := &o.batches[to]; len(b.sources)+len(b.lone) > 0 {
		b.to, o.count = to, o.count+int64(len(b.sources)+len(b.lone))
		o.emit(*b)
		b.reset()
	}
}

func (o *openBatches[K, E]) close() {
	for to := range o.batches {
		o.flush(to)
	}
	o.emit(batch[K, E]{count: o.count})
}

// choose gives each slot a partition, and makes more if one would not fit a task's memory even
// were every edge to bring a new vertex.
func (d definition[K, E]) choose(ctx context.Context, buckets brasa.Dataset[batch[K, E]]) (c cutter[K, E], err error) {
	counted, err := buckets.MapBlocks(counts[K, E]).Collect(ctx)
	if err != nil {
		return c, err
	}
	most, err := buckets.Partitions(ctx)
	if err != nil {
		return c, err
	}
	slots := d.engine.Slots()
	shares, err := d.engine.Range(slots, slots).MapPartitions(memoryShare).Collect(ctx)
	if err != nil {
		return c, err
	}
	var rows int64
	for _, count := range counted {
		rows += count
	}
	perEdge := int64(160 + 4*reflect.TypeFor[K]().Size() + 2*reflect.TypeFor[E]().Size())
	edges := max(slices.Min(shares)/perEdge, minEdges)
	wanted := max(rows/edges+1, min(int64(slots), rows/minEdges))
	c.partitions, c.blockEdges = cmp.Or(d.partitions, int(min(wanted, int64(most)))), int(min(2*edges, 1<<20))
	for most%c.partitions != 0 { // then a key's partition is the one with its bucket
		c.partitions++
	}
	return c, nil
}

func counts[K, E any](t *brasa.Task, batches iter.Seq[[]batch[K, E]], emit func(int64)) error {
	if t.Partition() == 0 {
		var count int64
		for b := range each(batches) {
			count += b.count
		}
		emit(count)
	}
	return nil
}

func memoryShare(t *brasa.Task, _ iter.Seq[int], emit func(int64)) error {
	emit(t.Memory())
	return nil
}
