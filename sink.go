package brasa

import (
	"context"
	"errors"
	"iter"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// A Sink is an output of the program's own. It writes in two phases, so that the result can
// appear whole or not at all.
type Sink[T any] interface {
	// Begin is called once, before any Write.
	Begin(ctx context.Context, partitions int) error
	// Write stages the rows of t's partition, and returns a receipt that names them. It is
	// called from several goroutines at once, and maybe again for a partition.
	Write(t *Task, rows iter.Seq[T]) (receipt string, err error)
	// Commit publishes what the receipts name, one for each partition, in order. Whatever else
	// was staged must be discarded.
	Commit(ctx context.Context, receipts []string) error
	// Abort discards all that was staged. It is called if anything fails after Begin, with a
	// context that is not cancelled.
	Abort(ctx context.Context) error
}

// Write sends the rows to a sink.
func (d Dataset[T]) Write(ctx context.Context, sink Sink[T]) error {
	return write(ctx, d.lazy.Chain("Write", nil, sinkOp[T]{sink}, driver.Effects), sink)
}

// A committer is the driver's half of a Sink.
type committer interface {
	Begin(ctx context.Context, partitions int) error
	Commit(ctx context.Context, receipts []string) error
	Abort(ctx context.Context) error
}

// write computes a dataset of receipts between a sink's Begin and Commit.
func write(ctx context.Context, receipts *driver.Lazy, sink committer) error {
	var abortErr error
	err := query(ctx, receipts, func(q driver.Query) error {
		call := func(f func() error) error { return exec.Protect(q.Ref.Node, f) }
		if err := call(func() error { return sink.Begin(ctx, q.Ref.Parts) }); err != nil {
			return err
		}
		var all []string
		err := driver.Fetch(ctx, receipts.Driver, q, func(receipt string) { all = append(all, receipt) })
		if err == nil {
			err = call(func() error { return sink.Commit(ctx, all) })
		}
		if err != nil {
			abortErr = call(func() error { return sink.Abort(context.WithoutCancel(ctx)) })
		}
		return err
	})
	if abortErr != nil {
		return errors.Join(err, abortErr)
	}
	return err
}

type sinkOp[T any] struct{ sink Sink[T] }

func (op sinkOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	var receipt string
	runTask(t, n, part, func(task *Task) (err error) {
		receipt, err = op.sink.Write(task, input[T](task))
		return err
	})
	emit(receipt)
}
