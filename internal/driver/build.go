package driver

import (
	"context"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A Build is the planning of one call.
type Build struct {
	Context context.Context
	Driver  *Driver
	// Err fails the call. A Builder may go on after it is set; it can run no more jobs.
	Err error

	lazy     *Lazy
	inputs   []*Lazy
	planning *planning
}

// Runs reports whether the Builder may run jobs. If not, it makes do with guesses.
func (b *Build) Runs() bool {
	if b.real() {
		b.Err = b.planning.vet()
	}
	return b.real()
}

func (b *Build) real() bool { return b.planning.sketch == nil && b.Err == nil }

// A Shape tells planning what a narrow operator does.
type Shape uint16

const (
	// SameKeys operators leave each key in its partition, and in its order unless they are Holders.
	SameKeys Shape = 1 << iota
	// SameRows operators emit only rows that they received, once each.
	SameRows
	// Fresh operators emit rows that share memory with nothing.
	Fresh
	// Rowwise operators treat each row by itself.
	Rowwise
	// Piecewise operators give the same result for a partition in one piece or in several.
	// Rowwise ones do.
	Piecewise
	// Effects operators act on the world outside the engine.
	Effects
	// Selective operators leave rows out.
	Selective
	// Holder operators use a quota of memory.
	Holder
)

// maxHolders bounds how finely a task's memory is divided. Chains are cut before they
// have more, and those behind a cache are rarely all at work.
const maxHolders = 8

// Add makes a node that reads deps. Its traits are those of all of them at work at once.
func (b *Build) Add(op any, parts int, deps ...*Ref) *Ref {
	n := &plan.Node{ID: plan.ID(b.Driver.lastNode.Add(1)), Name: b.lazy.name, Site: b.lazy.site, Parts: parts, Op: op}
	for _, dep := range deps {
		n.Deps = append(n.Deps, dep.Node)
		n.Bytes = min(n.Bytes+dep.Bytes, 1e18)
		n.Width = max(n.Width, dep.Width)
		n.Holders = min(n.Holders+dep.Holders, maxHolders)
		n.Depth, n.Caches = n.Depth+dep.Depth, n.Caches+dep.Caches
		n.Uneven, n.Effects = n.Uneven || dep.Uneven, n.Effects || dep.Effects
		n.Placed = n.Placed || dep.Placed
	}
	return &Ref{Node: n, keeps: deps}
}

// Chain makes a node each of whose partitions is computed from the same one of parent.
func (b *Build) Chain(parent *Ref, op any, shape Shape, others ...*Ref) *Ref {
	ref := b.Add(op, parent.Parts, append([]*Ref{parent}, others...)...)
	if shape&SameKeys != 0 {
		ref.Partitioner, ref.Hashed = parent.Partitioner, parent.Hashed && shape&Holder == 0
	}
	ref.Fresh = shape&Fresh != 0 || shape&SameRows != 0 && parent.Fresh
	ref.Thinnable = shape&Rowwise != 0 && parent.Thinnable
	ref.Sliceable = shape&(Rowwise|Piecewise) != 0 && parent.Sliceable
	ref.Effects = ref.Effects || shape&Effects != 0
	if shape&Selective != 0 {
		ref.Bytes /= 4
	}
	if shape&Holder != 0 {
		ref.Holders = min(ref.Holders+1, maxHolders)
		ref.Depth++
	}
	return ref
}

// Concat makes a node with the partitions of all inputs. It takes over the inputs of a short
// one of its own kind, so that a loop of unions does not make a chain as long as itself.
func (b *Build) Concat(op any, inputs []*Ref) *Ref {
	const short = 128
	var in []*Ref
	for _, input := range inputs {
		if input.Reads == plan.Concat && len(input.keeps) < short {
			in = append(in, input.keeps...)
		} else {
			in = append(in, input)
		}
	}
	ref := b.Add(op, 0, in...)
	ref.Reads = plan.Concat
	ref.Holders, ref.Depth, ref.Caches, ref.Fresh, ref.Thinnable, ref.Uneven = 0, 0, 0, true, true, true
	for _, input := range in { // a task reads one input at a time
		ref.Parts += input.Parts
		ref.Holders, ref.Depth, ref.Caches = max(ref.Holders, input.Holders), max(ref.Depth, input.Depth), max(ref.Caches, input.Caches)
		ref.Fresh, ref.Thinnable = ref.Fresh && input.Fresh, ref.Thinnable && input.Thinnable
	}
	return ref
}

// Chain returns a dataset that is one narrow operator on l.
func (l *Lazy) Chain(name string, refusal error, op any, shape Shape) *Lazy {
	return l.Derive(name, refusal, func(b *Build, in []*Ref) *Ref { return b.Chain(in[0], op, shape) })
}

func (b *Build) hold(ref *Ref, policy spool.Policy) {
	if b.real() {
		b.Driver.hold(ref, policy)
	}
}

// A Codec is the operators that turn rows of one type into records, and back.
type Codec struct {
	Encode, Decode any
	// Err is why the type cannot be carried.
	Err error
}

// Encode returns ref's rows as records.
func (b *Build) Encode(ref *Ref, c Codec) *Ref {
	return b.Chain(ref, c.Encode, SameKeys|Rowwise)
}

// Decode returns records as rows.
func (b *Build) Decode(records *Ref, c Codec) *Ref {
	return b.Chain(records, c.Decode, SameKeys|Fresh|Piecewise)
}

// shuffle stores records, routed to parts partitions. how completes "shuffle ...".
func (b *Build) shuffle(records *Ref, router exec.Router, parts int, how string) *Ref {
	ref := b.Add(exec.Shuffle{Router: router}, parts, records)
	ref.Kind, ref.Maps = plan.Shuffle, b.mapTasks(records, 4)
	ref.Traits = plan.Traits{Bytes: records.Bytes, Sliceable: true}
	byKey, _ := router.(plan.Partitioner) // others need each record's place in its partition
	ref.Spans, ref.Splits = plan.Spanned(ref.Node) == nil, byKey != nil && byKey.Gathers()
	ref.Note = how + " into " + plan.Count(parts, "partition")
	b.hold(ref, spool.MemoryAndDisk)
	return ref
}

// mapTasks is the number of tasks that share ref's partitions to write a shuffle. Few long
// tasks combine more rows and write larger blocks; several for each slot even out the load.
// This is the one thing in a plan that follows the machine, and no row depends on it.
func (b *Build) mapTasks(ref *Ref, perSlot int) int {
	const taskBytes, small = 384 << 20, 16 << 20
	if ref.Placed {
		return ref.Parts
	}
	if ref.Uneven || ref.Bytes < small {
		perSlot = 4
	}
	slots := b.Driver.Slots()
	perSlot = max(perSlot, int(min(ref.Bytes/taskBytes/float64(slots), 1e6))+1)
	return min(ref.Parts, slots*perSlot)
}

// width is the number of partitions of a shuffle of the given inputs.
func width(in ...*Ref) int {
	asked, most := 0, 1
	for _, ref := range in {
		asked, most = max(asked, ref.Width), max(most, ref.Parts)
	}
	if asked > 0 {
		return asked
	}
	return most
}
