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
	// Merge finishes [op.Group]s.
	Merge any
}

// Join joins l with other. Sides that are partitioned alike are merged where they are.
// Otherwise the side that looks smaller is shuffled and measured. If it is small, every
// task of the other side looks its keys up in all of it; if not, that is shuffled too.
func (l *Lazy) Join(name string, other *Lazy, j Joining) *Lazy {
	return l.Derive(name, cmp.Or(j.Codecs[0].Err, j.Codecs[1].Err), func(b *Build, in []*Ref) *Ref {
		p := gatherer(in...)
		records := []*Ref{b.Encode(in[0], j.Codecs[0]), b.Encode(in[1], j.Codecs[1])}
		small := 1
		if j.Needs[1] && (!j.Needs[0] || in[0].Bytes < in[1].Bytes) {
			small = 0
		}
		large := 1 - small
		if j.Needs[large] && (in[0].Partitioner != p || in[1].Partitioner != p) {
			if records[small] = b.partition(records[small], p); records[small].Kind != plan.Shuffle {
				records[small] = b.store(records[small])
			}
			if size := b.measure(records[small]); size <= b.Driver.BroadcastBytes {
				ref := b.Chain(b.ShallowRows(in[large], j.Codecs[large]), j.Probes[large], SameKeys|Holder|Piecewise, records[small])
				ref.Broadcasts, ref.Width = true, 0
				ref.Note = "broadcast the " + [2]string{"left", "right"}[small] + " side, " + host.FormatSize(size)
				if b.planning.sketch != nil {
					ref.Note += " by estimate; it is measured when run"
				}
				return ref
			}
		}
		for i := range records {
			records[i] = b.partition(records[i], p)
		}
		merge := op.CoGroup{Needs: j.Needs, Major: large, SplitsKeys: j.Needs[large]}
		return b.Chain(b.coGroup(merge, records), j.Merge, SameKeys|Piecewise)
	}, other)
}

// measure writes a shuffle and returns its size.
func (b *Build) measure(shuffle *Ref) int64 {
	if !b.Runs() {
		return int64(shuffle.Bytes)
	}
	d := b.Driver
	b.Err = d.fetch(b.Context, Query{Ref: shuffle, Root: wait{}, Parts: []int{0}}, nil)
	d.Mu.Lock()
	defer d.Mu.Unlock()
	return NotesOf(shuffle.Node).Bytes()
}

// wait is the root of a job that only has its input written.
type wait struct{}

func (wait) Run(*exec.Task, *plan.Node, int) {}
