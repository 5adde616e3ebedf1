package brasa

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// maxPartitions is far more than any machine has use for.
const maxPartitions = 1 << 20

func checkPartitions(n, least int) error {
	if n < least || n > maxPartitions {
		return fmt.Errorf("%d partitions: the number must be from %d to %d", n, least, maxPartitions)
	}
	return nil
}

// source describes a dataset of the engine's own making, whose rows are fresh and can be sampled.
func (e *Engine) source(name string, refusal error, op any, items, partitions int, bytes float64) *driver.Lazy {
	refusal = cmp.Or(refusal, checkPartitions(partitions, min(items, 1)))
	return e.driver.Describe(name, refusal, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		ref := b.Add(op, partitions)
		ref.Traits = plan.Traits{Bytes: bytes, Fresh: true, Thinnable: true}
		ref.Note = plan.Count(items, "row") + " in " + plan.Count(partitions, "partition")
		return ref
	})
}

// Range returns the numbers from 0 to n-1, in order.
func (e *Engine) Range(n, partitions int) Dataset[int] {
	return Dataset[int]{e.source("Range", checkCount(n), rangeOp{n}, max(n, 0), partitions, 8*float64(n))}
}

type rangeOp struct{ n int }

func (op rangeOp) Each(t *exec.Task, n *plan.Node, part int, emit func(int)) {
	first, end := plan.Share(op.n, part, n.Parts)
	if t.Thin {
		// Windows rather than a stride, which could fall in step with the data.
		const windows, window = 16, 256
		if step := (end - first) / windows; step > window {
			t.Scale = float64(step) / window
			for w := range windows {
				emitRange(t, first+w*step, first+w*step+window, emit)
			}
			return
		}
	}
	emitRange(t, first, end, emit)
}

func emitRange(t *exec.Task, first, end int, emit func(int)) {
	for i := first; i < end; i++ {
		t.Poll()
		emit(i)
	}
}

// Slice returns the items, in order. It copies them, so the caller may change them afterwards.
func (e *Engine) Slice[T any](items []T, partitions int) Dataset[T] {
	coder := codec.New[T]()
	items, bytes := slices.Clone(items), len(items)*coder.Type().Size
	refusal := coder.Type().Err
	if refusal == nil && !coder.Type().Flat {
		refusal = exec.Protect(&plan.Node{Name: "Slice", Site: exec.Caller()}, func() error {
			for i := range items {
				if coder.Type().Mutable {
					items[i] = coder.Clone(items[i])
				}
				bytes += coder.HeapSize(&items[i])
			}
			return nil
		})
	}
	return Dataset[T]{e.source("Slice", refusal, sliceOp[T]{items}, len(items), partitions, float64(bytes))}
}

type sliceOp[T any] struct{ items []T }

func (op sliceOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	emit = exec.Copied(emit)
	rangeOp{len(op.items)}.Each(t, n, part, func(i int) { emit(op.items[i]) })
}

// A Source is an input of the program's own.
type Source[T any] interface {
	// Partitions is called once, by the first action that needs the rows.
	Partitions(ctx context.Context) (int, error)
	// Read emits the rows of t's partition. It is called from several goroutines at once,
	// and maybe again for a partition, which must then give the same rows.
	Read(t *Task, emit func(T)) error
}

// Located is what a [Source] implements to have its tasks run near its data.
type Located interface {
	// Locations returns the host names or node addresses that a partition is best read on.
	Locations(partition int) []string
}

// Read returns the rows of a source.
func (e *Engine) Read[T any](source Source[T]) Dataset[T] {
	return Dataset[T]{e.read(sourceOp[T]{source}, source)}
}

func (e *Engine) read(op any, source interface {
	Partitions(ctx context.Context) (int, error)
},
) *driver.Lazy {
	return e.driver.Describe("Read", nil, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		ref := b.Add(op, 0)
		b.Err = exec.Protect(ref.Node, func() (err error) {
			ref.Parts, err = source.Partitions(b.Context)
			if err = cmp.Or(err, checkPartitions(ref.Parts, 0)); err != nil {
				return err
			}
			if located, ok := source.(Located); ok {
				for part := range ref.Parts {
					ref.Hosts = append(ref.Hosts, located.Locations(part))
				}
			}
			return nil
		})
		ref.Bytes, ref.Uneven = float64(ref.Parts)*(16<<20), true
		ref.Note = plan.Count(ref.Parts, "partition")
		return ref
	})
}

type sourceOp[T any] struct{ source Source[T] }

func (op sourceOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(T)) {
	runTask(t, n, part, func(task *Task) error { return op.source.Read(task, exec.Guarded(task.guard, emit)) })
}
