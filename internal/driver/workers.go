package driver

import (
	"context"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

// Workers is where a Driver's tasks run: this process, or a cluster. It tells the scheduler
// of its workers through [Driver.Step].
type Workers interface {
	// Checker returns what refuses a plan whose functions could not run there, or nil if all can.
	Checker() func(root *plan.Node) error
	// Prepare is called when an action starts, before any task of root.
	Prepare(root *plan.Node) error
	// Close is called once no job is left. done tells that the program got all its results.
	Close(done bool) error

	// The rest is called with the Driver's Mu held, and must not block or call Step.

	Slots() int
	Start(ctx context.Context, launch Launch) Attempt
	// Accepted tells that an attempt's output is the one that counts.
	Accepted(Attempt)
	// Stored tells that a shuffle or a cache is whole, and asks whether it survives its workers.
	Stored(n *plan.Node) (durable bool)
	Drop(id plan.ID)
	EnableCache(id plan.ID, policy spool.Policy)
	DisableCache(id plan.ID)
	// Forget tells that the program cannot reach a shuffle or a cache.
	Forget(id plan.ID)
	// Saves reports whether there is a place for checkpoints.
	Saves() bool
	// Severed tells that a checkpoint has a new input, and that nothing may keep the old one.
	Severed(n *plan.Node)
}

// Cluster holds the settings of Workers that are a cluster.
type Cluster struct {
	// Workers is the size of a private cluster, which shares Slots. If it is 0, Address is set.
	Workers, Slots int
	Address, Token string
	// Memory, if set, is the budget of each executor.
	Memory              int64
	Checkpoints, Resume string
	NoBackups           bool
	NetworkOnly         bool
}

// A Launch is a task to start.
type Launch struct {
	sched.Launch
	// Span, if set, is the task's share of the stage's input.
	Span *plan.Portion
	// Unmetered tasks take no slot.
	Unmetered bool
}

// An Attempt is a task that was started. It ends soon after its context.
type Attempt interface {
	// Run passes blocks of results to send, and calls done even if the goroutine is ended.
	Run(send func(block []byte) error, done func(exec.Report))
	// Kill has the effect of ending the context, at once.
	Kill()
	Fraction() float64
}

// local runs tasks on goroutines, which read the program's variables where they are.
type local struct {
	*exec.Executor
	slots int
}

func (local) Checker() func(*plan.Node) error { return nil }
func (local) Prepare(*plan.Node) error        { return nil }
func (local) Close(bool) error                { return nil }
func (l local) Slots() int                    { return l.slots }
func (local) Accepted(Attempt)                {}
func (local) Stored(*plan.Node) bool          { return false }
func (local) Forget(plan.ID)                  {}
func (local) Saves() bool                     { return true }
func (local) Severed(*plan.Node)              {}

func (l local) Start(ctx context.Context, launch Launch) Attempt {
	return l.NewTask(ctx, launch.Task, launch.Node, launch.Index, launch.Span)
}

// Notes is what the Driver has learned about a node. It is guarded by Mu.
type Notes struct {
	// Sizes has the bytes of each partition of a shuffle, of the map tasks in measured.
	Sizes    []int64
	measured map[int]bool
	// spans are the shares of a stage's tasks, fixed when the first is launched.
	spans   []plan.Portion
	divided bool
	// checkpoint keeps the data of the checkpoint that the node reads, for as long as any lineage leads here.
	checkpoint *Ref
	// loop is the serial of the loop that saves its state in the node, or 0.
	loop int64
	// Workers belongs to the Workers.
	Workers any
}

// NotesOf returns a node's Notes.
func NotesOf(n *plan.Node) *Notes {
	if n.Notes == nil {
		n.Notes = &Notes{}
	}
	return n.Notes.(*Notes)
}

// Measure records the sizes that a map task wrote.
func (notes *Notes) Measure(index int, sizes []int64) {
	if notes.measured == nil {
		notes.measured, notes.Sizes = map[int]bool{}, make([]int64, len(sizes))
	}
	if !notes.measured[index] {
		notes.measured[index] = true
		for part, size := range sizes {
			notes.Sizes[part] += size
		}
	}
}

// Bytes is the measured size of a shuffle.
func (notes *Notes) Bytes() int64 { return exec.Written{Sizes: notes.Sizes}.Bytes() }

// Adopt records the sizes of a shuffle that an earlier run wrote.
func (notes *Notes) Adopt(maps int, sizes []int64) {
	notes.Measure(0, sizes)
	for index := range maps {
		notes.measured[index] = true
	}
}

// span is a task's share of its stage's input, if that was measured. Tasks then get equal
// bytes rather than equal numbers of partitions. The rows and their order stay the same.
func (d *Driver) span(launch sched.Launch) *plan.Portion {
	notes := NotesOf(launch.Node)
	if !notes.divided {
		notes.divided, notes.spans = true, divide(launch.Node, d.workers.Slots())
	}
	if notes.spans == nil {
		return nil
	}
	return &notes.spans[launch.Index]
}

// maxPieces bounds how often a skewed partition is read.
const maxPieces = 16

func divide(root *plan.Node, slots int) []plan.Portion {
	n := plan.Spanned(root)
	if n == nil {
		return nil
	}
	input, tasks := n.Deps[0], n.Parts
	if n.Kind == plan.Shuffle {
		tasks = n.Maps
	}
	feeders, ok := plan.Feeders(input)
	if !ok || tasks == 1 {
		return nil
	}
	sizes := make([]int64, input.Parts)
	for _, shuffle := range feeders {
		for part, size := range NotesOf(shuffle).Sizes {
			sizes[part] += size
		}
	}
	pieces := 1
	if n.Splits && input.Sliceable {
		pieces = min(max(slots, 1), maxPieces)
	}
	spans := plan.Divide(sizes, tasks, pieces)
	if tasks < input.Parts {
		return spans
	}
	for _, span := range spans { // with a task for each partition, only a cut can gain anything
		if span.To.At > 0 {
			return spans
		}
	}
	return nil
}
