package driver

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Joining is the operators of a join.
type Joining struct {
	Codecs [2]Codec
	// Needs tells which sides a key must be on. The other of a needed side may be
	// broadcast, since its rows matter only when they are looked up.
	Needs [2]bool
	// Probes[i] streams side i past a broadcast of the other.
	Probes [2]any
	// Follows[i] streams side i beside the records of the other, when both are in the order of their hashes.
	Follows [2]any
	// Merge finishes [op.Group]s.
	Merge any
}

// Join joins l with other. Sides that are partitioned alike are merged where they are,
// with no sort if both came from operators by key.
// Otherwise the side that looks smaller is shuffled and measured. If it is small, every
// task of the other side looks its keys up in all of it; if not, that is shuffled too.
// A loop's invariant is tried first, since its index then serves every round.
func (l *Lazy) Join(name string, other *Lazy, j Joining) *Lazy {
	return l.Derive(name, cmp.Or(j.Codecs[0].Err, j.Codecs[1].Err), func(b *Build, in []*Ref) *Ref {
		p := gatherer(in...)
		for small, ref := range in {
			if b.invariant(small) && j.Needs[1-small] {
				kept := b.keep(ref, j.Codecs[small], p, forBroadcast)
				if size := b.measure(kept); size <= b.Driver.BroadcastBytes {
					return b.broadcast(j, small, b.Input(1-small, in[1-small], j.Codecs[1-small]), kept, size)
				}
			}
		}
		small := 1
		if j.Needs[1] && (!j.Needs[0] || in[0].Bytes < in[1].Bytes) {
			small = 0
		}
		large, records := 1-small, make([]*Ref, 2)
		records[small] = b.partitionInput(small, in[small], j.Codecs[small], p)
		alike := in[0].Partitioner == p && in[1].Partitioner == p
		if j.Needs[large] && alike && in[0].Hashed && in[1].Hashed {
			rows := b.ShallowRows(b.Input(large, in[large], j.Codecs[large]), j.Codecs[large])
			ref := b.Chain(rows, j.Follows[large], SameKeys|Holder, records[small])
			ref.Hashed, ref.Note = true, "merge, already partitioned and in order"
			return ref
		}
		if j.Needs[large] && !alike {
			if records[small].Kind != plan.Shuffle {
				records[small] = b.store(records[small])
			}
			if size := b.measure(records[small]); size <= b.Driver.BroadcastBytes {
				rows := in[large]
				if b.invariant(large) {
					rows = b.Decode(b.partitionInput(large, rows, j.Codecs[large], p), j.Codecs[large])
				}
				return b.broadcast(j, small, rows, records[small], size)
			}
		}
		records[large] = b.partitionInput(large, in[large], j.Codecs[large], p)
		merge := op.CoGroup{Needs: j.Needs, Major: large, SplitsKeys: j.Needs[large]}
		return b.Chain(b.coGroup(merge, records), j.Merge, SameKeys|Piecewise)
	}, other)
}

// broadcast streams the rows of one side past the shuffle of side small, which has the given size.
func (b *Build) broadcast(j Joining, small int, rows, shuffle *Ref, size int64) *Ref {
	ref := b.Chain(b.ShallowRows(rows, j.Codecs[1-small]), j.Probes[1-small], SameKeys|Holder|Piecewise, shuffle)
	ref.Broadcasts, ref.Width = true, 0
	ref.Note = "broadcast the " + [2]string{"left", "right"}[small] + " side, " + host.FormatSize(size)
	if b.planning.sketch != nil {
		ref.Note += " by estimate; it is measured when run"
	}
	return ref
}

// measure writes a shuffle and returns its size.
func (b *Build) measure(shuffle *Ref) int64 {
	if !b.Runs() {
		return int64(shuffle.Bytes)
	}
	d := b.Driver
	d.Mu.Lock()
	stored := d.Scheduler.Stored(shuffle.Node)
	d.Mu.Unlock()
	if !stored {
		b.Err = d.fetch(b.Context, Query{Ref: shuffle, Root: wait{}, Parts: []int{0}}, nil)
	}
	d.Mu.Lock()
	defer d.Mu.Unlock()
	return NotesOf(shuffle.Node).Bytes()
}

// wait is the root of a job that only has its input written.
type wait struct{}

func (wait) Run(*exec.Task, *plan.Node, int) {}
