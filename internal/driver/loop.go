package driver

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/spool"
)

const (
	// checkpointRounds is how often a loop saves its state. Lineage is then at most twice as long.
	checkpointRounds = 32
	// maxForms is how many partitionings of one invariant a loop keeps.
	maxForms = 4
)

// A Loop is a series of datasets, each made from the one before. The datasets that were described
// before it began are its invariants. Planning finds it in the context.
type Loop struct {
	name     string
	codec    Codec
	cache    any
	coalesce any
	begun    int64 // by the serial of datasets
	serial   int64
	rounds   int

	mu    sync.Mutex
	parts int     // the most partitions of the first two states
	bytes float64 // and their size
	kept  map[invariant][]*Ref
}

// An invariant is one use of a dataset by a loop.
type invariant struct {
	ref    *Ref
	encode any
	use    use
}

type use int

const (
	inPlace      use = iota // the rows in their order
	byKey                   // placed by a given partitioner
	forBroadcast            // placed by any
)

type loopKey struct{}

var lastLoop atomic.Int64

// NewLoop begins a loop, with the operators that cache and coalesce its rows.
func NewLoop(ctx context.Context, name string, c Codec, cache, coalesce any) (context.Context, *Loop) {
	l := &Loop{name: name, codec: c, cache: cache, coalesce: coalesce, begun: lastLazy.Load(), serial: lastLoop.Add(1), kept: map[invariant][]*Ref{}}
	return context.WithValue(ctx, loopKey{}, l), l
}

// State returns the cached form of the loop's next dataset.
func (l *Loop) State(rows *Lazy) *Lazy {
	round := l.rounds
	l.rounds++
	rows = rows.Derive(l.name, l.codec.Err, func(b *Build, in []*Ref) *Ref { return l.steady(b, in[0], round) })
	if round > 0 && round%checkpointRounds == 0 && rows.Err() == nil && rows.Driver.saves() {
		rows = rows.checkpoint(l.name, l.codec, l.serial)
	}
	return rows.Cache(l.name, l.codec, l.cache, spool.MemoryAndDisk, "keep the round's rows")
}

// steady holds a state to the partitions and the estimated size of the first round's. Unions and
// joins add up those of their inputs, so they would double in every round.
func (l *Loop) steady(b *Build, rows *Ref, round int) *Ref {
	l.mu.Lock()
	defer l.mu.Unlock()
	if round <= 1 {
		if b.real() {
			l.parts, l.bytes = max(l.parts, rows.Parts, 1), max(l.bytes, rows.Bytes)
		}
		return rows
	}
	ref := b.Coalesce(rows, l.coalesce, l.parts)
	if ref.Bytes = min(ref.Bytes, l.bytes); ref.Parts == rows.Parts {
		ref.Partitioner, ref.Hashed, ref.Reads = rows.Partitioner, rows.Hashed, plan.Same
	}
	return ref
}

// End frees the invariants, once no state needs them.
func (l *Loop) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = nil
}

func (d *Driver) saves() bool {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	return d.workers.Saves()
}

func (b *Build) loop() *Loop {
	l, _ := b.Context.Value(loopKey{}).(*Loop)
	return l
}

// invariant reports whether the call is made in a loop, and its input i before that began.
func (b *Build) invariant(i int) bool {
	l := b.loop()
	return l != nil && b.lazy.serial > l.begun && b.inputs[i].serial <= l.begun
}

// keep returns a shuffle of an invariant's records that serves all rounds. p is nil for inPlace.
func (b *Build) keep(ref *Ref, c Codec, p op.Partitioner, use use) *Ref {
	l, key := b.loop(), invariant{ref, c.Encode, min(use, byKey)}
	l.mu.Lock()
	defer l.mu.Unlock()
	forms := l.kept[key]
	if i := slices.IndexFunc(forms, func(form *Ref) bool { return use != byKey || form.Partitioner == p }); i >= 0 {
		return forms[i]
	}
	records := b.Encode(ref, c)
	if use == inPlace || ref.Partitioner == p {
		records = b.store(records)
	} else {
		records = b.partition(records, p)
	}
	if b.real() && l.kept != nil {
		l.kept[key] = append(forms[max(len(forms)-maxForms+1, 0):], records)
	}
	return records
}

// Input returns the rows of the call's input i, which are computed once if they are an invariant.
func (b *Build) Input(i int, ref *Ref, c Codec) *Ref {
	if !b.invariant(i) || c.Err != nil || ref.Kind == plan.Cache {
		return ref
	}
	return b.Decode(b.keep(ref, c, nil, inPlace), c)
}

// partitionInput returns the records of the call's input i, placed by p. That is done once if they
// are an invariant.
func (b *Build) partitionInput(i int, ref *Ref, c Codec, p op.Partitioner) *Ref {
	if !b.invariant(i) || ref.Kind == plan.Cache && ref.Partitioner == p {
		return b.partition(b.Encode(ref, c), p)
	}
	return b.keep(ref, c, p, byKey)
}
