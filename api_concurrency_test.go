package brasa_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"testing"

	"github.com/brasa-engine/brasa"
)

// The loop's own tasks are blocked on the reader, and must not keep the only slot.
func TestAnActionInsideAnAllLoop(t *testing.T) {
	const rows = 300_000
	ctx, e := apiOpen(t, brasa.Slots(1), brasa.Memory(4<<20))
	shuffled, seen := e.Range(rows, 3).Repartition(2), 0
	for _, err := range shuffled.All(ctx) {
		apiOK(t, err)
		if seen++; seen%100_000 == 1 {
			apiCount(ctx, t, shuffled, rows)
			apiCount(ctx, t, e.Range(10, 2).Distinct(), 10)
		}
	}
	apiEqual(t, "rows", seen, rows)
}

// apiWatchedContext tells when an action first waits on it, which is after its job was submitted.
type apiWatchedContext struct {
	context.Context
	waits func()
}

func (c apiWatchedContext) Done() <-chan struct{} {
	c.waits()
	return c.Context.Done()
}

func TestActionsShareAShuffleThoughOneIsCancelled(t *testing.T) {
	ctx, e := apiOpen(t)
	var spy apiSpy
	gate, submitted := apiNewGate(t), apiNewGate(t)
	shuffled := e.Range(1000, 4).Map(gate.pass).Map(spy.pass).Repartition(3)
	firstCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := apiGo(func() error { return apiErr(shuffled.Count(firstCtx)) })
	apiAwait(t, gate.reached)
	var sum int
	second := apiGo(func() (err error) {
		sum, err = shuffled.Reduce(apiWatchedContext{ctx, submitted.reach}, apiAdd)
		return err
	})
	apiAwait(t, submitted.reached)
	cancel()
	apiIs(t, apiAwait(t, first), context.Canceled)
	gate.open()
	apiOK(t, apiAwait(t, second))
	apiEqual(t, "sum", sum, 499_500)
	apiEqual(t, "rows computed", spy.take(), 1000)
}

func TestManyActionsPlanAndShuffleOnce(t *testing.T) {
	ctx, e := apiOpen(t)
	var spy apiSpy
	small := e.Range(100, 4).Map(spy.pass).KeyBy(apiSelf)
	sorted := e.Range(1000, 4).KeyBy(apiSelf).Join(small, apiAddSides).Values().SortBy(apiSelf)
	var sums [8]int
	var actions []<-chan error
	for i := range sums {
		actions = append(actions, apiGo(func() (err error) {
			sums[i], err = sorted.Reduce(ctx, apiAdd)
			return err
		}))
	}
	for i, done := range actions {
		apiOK(t, apiAwait(t, done))
		apiEqual(t, "sum", sums[i], 9900)
	}
	apiEqual(t, "rows computed", spy.take(), 100)
}

func TestCancellation(t *testing.T) {
	type numbers = brasa.Dataset[int]
	errEnough := errors.New("enough")
	for name, action := range map[string]func(context.Context, numbers) error{
		"narrow":   func(ctx context.Context, d numbers) error { return apiErr(d.Count(ctx)) },
		"shuffle":  func(ctx context.Context, d numbers) error { return apiErr(d.Distinct().Count(ctx)) },
		"planning": func(ctx context.Context, d numbers) error { return apiErr(d.SortBy(apiSelf).Count(ctx)) },
		"emitting without end": func(ctx context.Context, d numbers) error {
			endless := d.FlatMap(func(i int, emit func(int)) {
				for !t.Failed() {
					emit(i)
				}
			})
			return apiErr(endless.Count(ctx))
		},
		"waiting on the task": func(ctx context.Context, d numbers) error {
			return d.ForEachPartition(ctx, func(task *brasa.Task, items iter.Seq[int]) error {
				for range items {
					<-task.Context().Done()
				}
				return task.Context().Err()
			})
		},
		"All": func(ctx context.Context, d numbers) (err error) {
			for _, err = range d.All(ctx) {
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, e := apiOpen(t, brasa.Slots(1))
			doomed, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			endless := e.Range(1<<50, 4).Map(func(i int) int { cancel(errEnough); return i })
			apiIs(t, action(doomed, endless), errEnough)
			apiIs(t, action(doomed, endless), errEnough)
			apiCount(ctx, t, e.Range(10, 2), 10) // needs the slot back
		})
	}
}

func TestStuckUserCodeHoldsUpNobody(t *testing.T) {
	t.Parallel()
	ctx, e := apiOpen(t)
	gate := apiNewGate(t)
	doomed, cancel := context.WithCancel(ctx)
	defer cancel()
	done := apiGo(func() error { return apiErr(e.Range(10, 1).Map(gate.pass).Count(doomed)) })
	apiAwait(t, gate.reached)
	cancel()
	apiIs(t, apiAwait(t, done), context.Canceled)
	apiCount(ctx, t, e.Range(10, 2), 10)
}

func TestCloseDuringAnAction(t *testing.T) {
	t.Parallel()
	for name, stuck := range map[string]bool{"running": false, "stuck": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			ctx, e := apiOpen(t, brasa.TempDir(dir))
			spilled, gate := e.Range(100_000, 2).CacheIn(brasa.DiskOnly), apiNewGate(t)
			apiCount(ctx, t, spilled, 100_000)
			if !stuck {
				gate.open()
			}
			done := apiGo(func() error { return apiErr(spilled.Union(e.Range(1<<50, 2)).Map(gate.pass).Distinct().Count(ctx)) })
			apiAwait(t, gate.reached)
			apiOK(t, apiAwait(t, apiGo(e.Close)))
			apiIs(t, apiAwait(t, done), brasa.ErrClosed)
			apiIs(t, apiErr(spilled.Count(ctx)), brasa.ErrClosed)
			left, err := os.ReadDir(dir)
			apiOK(t, err)
			apiEqual(t, "files left", len(left), 0)
		})
	}
}

func TestCloseInsideAnAllLoop(t *testing.T) {
	ctx, e := apiOpen(t, brasa.Memory(8<<20))
	var last error
	for i, err := range e.Range(1<<40, 4).All(ctx) {
		if last = err; i == 1 {
			apiOK(t, e.Close())
		}
	}
	apiIs(t, last, brasa.ErrClosed)
}
