package driver

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// maxDepth is the most sorters and tables that a narrow chain may hold before another is
// put on it. A deeper one is stored first: loops over co-partitioned data would otherwise
// grow a single stage without end, and exponentially if they use a dataset twice.
const maxDepth = 5

// Shallow returns the same records, stored if their chain is too deep.
func (b *Build) Shallow(records *Ref) *Ref {
	if records.Depth <= maxDepth {
		return records
	}
	return b.store(records)
}

// ShallowRows is Shallow for rows, which stay as they are if they cannot be carried.
func (b *Build) ShallowRows(ref *Ref, c Codec) *Ref {
	if ref.Depth <= maxDepth || c.Err != nil {
		return ref
	}
	return b.Decode(b.store(b.Encode(ref, c)), c)
}

func (b *Build) store(records *Ref) *Ref {
	ref := b.shuffle(records, op.Stay{}, records.Parts, "in place")
	ref.Partitioner, ref.Width, ref.Uneven = records.Partitioner, records.Width, records.Uneven
	ref.Hashed = records.Hashed
	return ref
}

// partition returns records placed by p, with a shuffle only if they are not already.
func (b *Build) partition(records *Ref, p op.Partitioner) *Ref {
	if records.Partitioner == p {
		return b.Shallow(records)
	}
	ref := b.shuffle(records, p, p.Parts(), p.String())
	ref.Partitioner = p
	return ref
}

// gatherer chooses how to bring equal keys of the inputs together: as one of them already
// is, unless that would leave far fewer partitions than another has, or else by hash.
func gatherer(in ...*Ref) op.Partitioner {
	parts, asked := width(in...), false
	var best *Ref
	for _, ref := range in {
		asked = asked || ref.Width > 0
		if ref.Gathered() && (best == nil || ref.Bytes > best.Bytes) {
			best = ref
		}
	}
	if best != nil && (best.Parts == parts || !asked && best.Parts > parts/8) {
		return best.Partitioner.(op.Partitioner)
	}
	return op.Hash(parts)
}

func (b *Build) sort(records *Ref, order record.Order) *Ref {
	ref := b.Chain(records, op.Sort{Order: order}, SameKeys|Holder)
	ref.Hashed = order.By == record.Hashed && order.Rows == nil
	return ref
}

// SortInto places records by p, and orders each partition.
func (b *Build) SortInto(records *Ref, p op.Partitioner, order record.Order) *Ref {
	sorted := b.sort(b.partition(records, p), order)
	sorted.Note = "sort"
	return sorted
}

// Sample draws enough of the records' keys, or of their values, to choose n ranges.
func (b *Build) Sample(records *Ref, n int, values bool) *Ref {
	// A hundred samples for each range give sizes within about a tenth of each other.
	size := max(min(100*n, 200_000)/max(records.Parts, 1), 8)
	return b.Chain(records, op.Sample{Size: size, Values: values}, Fresh)
}

// ranges samples records to divide them evenly.
func (b *Build) ranges(records *Ref, r *op.Ranges) *op.Ranges {
	if r.N == 1 || records.Parts == 0 || !b.Runs() {
		return r
	}
	sample := b.Sample(records, r.N, r.Order.Rows != nil)
	var samples []op.Sampled
	b.Err = Fetch(b.Context, b.Driver, Query{Ref: sample}, func(s op.Sampled) { samples = append(samples, s) })
	if b.Err == nil {
		b.Err = exec.Protect(sample.Node, func() error { r.Choose(samples); return nil })
	}
	return r
}

// Repartition deals l's rows into n partitions.
func (l *Lazy) Repartition(name string, refusal error, c Codec, n int) *Lazy {
	return l.Derive(name, cmp.Or(refusal, c.Err), func(b *Build, in []*Ref) *Ref {
		return b.Decode(b.shuffle(b.Encode(in[0], c), op.Deal{}, n, "evenly"), c)
	})
}

// RepartitionBy shuffles l's rows into n partitions, as a router says.
func (l *Lazy) RepartitionBy(name string, refusal error, c Codec, n int, by exec.Router) *Lazy {
	return l.Derive(name, cmp.Or(refusal, c.Err), func(b *Build, in []*Ref) *Ref {
		return b.Decode(b.shuffle(b.Encode(in[0], c), by, n, "by function"), c)
	})
}

// Checkpoint stores l's rows where they survive any worker.
func (l *Lazy) Checkpoint(name string, c Codec) *Lazy { return l.checkpoint(name, c, 0) }

// checkpoint is told the serial of the loop whose state l is, or 0.
func (l *Lazy) checkpoint(name string, c Codec, loop int64) *Lazy {
	return l.Derive(name, c.Err, func(b *Build, in []*Ref) *Ref {
		saved := b.store(b.Encode(in[0], c))
		saved.Checkpoint, NotesOf(saved.Node).loop = true, loop
		rows := b.Decode(saved, c)
		NotesOf(rows.Node).checkpoint = saved
		return rows
	})
}

// PartitionBy places l's rows by p. Ranges without bounds are sampled first.
func (l *Lazy) PartitionBy(name string, refusal error, c Codec, p op.Partitioner) *Lazy {
	return l.Derive(name, cmp.Or(refusal, c.Err), func(b *Build, in []*Ref) *Ref {
		if in[0].Partitioner == p {
			return in[0]
		}
		records, p := b.Encode(in[0], c), p
		if r, ok := p.(*op.Ranges); ok {
			p = b.ranges(records, &op.Ranges{Order: r.Order, N: r.N})
		}
		return b.Decode(b.partition(records, p), c)
	})
}

// Sort orders l's rows across partitions. keyed tells that the rows' own keys are sorted.
func (l *Lazy) Sort(name string, c Codec, order record.Order, keyed bool) *Lazy {
	return l.Derive(name, c.Err, func(b *Build, in []*Ref) *Ref {
		records := b.Encode(in[0], c)
		ranges := b.ranges(records, &op.Ranges{Order: order, N: width(in[0]), Spread: true})
		ref := b.Decode(b.SortInto(records, ranges, order), c)
		if !keyed {
			ref.Partitioner = nil
		}
		return ref
	})
}

// SortWithin orders the rows of each partition.
func (l *Lazy) SortWithin(name string, c Codec, order record.Order) *Lazy {
	return l.Derive(name, c.Err, func(b *Build, in []*Ref) *Ref {
		return b.Decode(b.sort(b.Shallow(b.Encode(in[0], c)), order), c)
	})
}

// Folding is the operators of an aggregation by key.
type Folding struct {
	// Coalesce joins partitions of the rows that Combine takes.
	Coalesce any
	// Combine turns rows into records, mostly one for each key.
	Combine any
	// Fold finishes records that are sorted by key.
	Fold any
}

// Fold aggregates l's rows by key, combining them before they are shuffled.
func (l *Lazy) Fold(name string, refusal error, f Folding) *Lazy {
	return l.Derive(name, refusal, func(b *Build, in []*Ref) *Ref {
		rows, p := in[0], gatherer(in[0])
		if rows.Partitioner != p {
			rows = b.Coalesce(rows, f.Coalesce, b.mapTasks(rows, 1))
			rows.Spans, rows.Splits = true, true
		}
		combined := b.Chain(rows, f.Combine, SameKeys|Holder)
		combined.Note, combined.Bytes = "combine", rows.Bytes/4
		return b.Chain(b.sort(b.partition(combined, p), record.Order{By: record.Hashed}), f.Fold, SameKeys)
	})
}

// Coalesce joins neighbouring partitions of ref into n.
func (b *Build) Coalesce(ref *Ref, op any, n int) *Ref {
	joined := b.Chain(ref, op, SameRows)
	joined.Parts, joined.Reads = min(n, ref.Parts), plan.Blocks
	return joined
}

// Group brings together the records of each key in one or two datasets, for finish to read
// as [op.Group]s. With no finish, those are the rows.
func (l *Lazy) Group(name string, g op.CoGroup, finish any, codecs []Codec, other ...*Lazy) *Lazy {
	refusal := cmp.Or(codecs[0].Err, codecs[len(codecs)-1].Err)
	return l.Derive(name, refusal, func(b *Build, in []*Ref) *Ref {
		p := gatherer(in...)
		var records []*Ref
		for i, ref := range in {
			records = append(records, b.partitionInput(i, ref, codecs[i], p))
		}
		groups := b.coGroup(g, records)
		if finish == nil {
			return groups
		}
		return b.Chain(groups, finish, SameKeys|Piecewise)
	}, other...)
}

func (b *Build) coGroup(g op.CoGroup, records []*Ref) *Ref {
	groups := b.Chain(records[0], g, SameKeys|Holder, records[1:]...)
	if groups.Hashed = g.By == record.Hashed; len(records) > 1 {
		groups.Holders = min(groups.Holders+1, maxHolders)
	}
	shuffled := 0
	for _, ref := range records {
		if ref.Kind == plan.Shuffle {
			shuffled++
		}
	}
	if groups.Note, groups.Sliceable = "group by key", shuffled == len(records) && g.By == record.Hashed; shuffled == 0 {
		groups.Note += ", already partitioned"
	}
	return groups
}
