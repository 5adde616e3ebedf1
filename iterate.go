package brasa

import (
	"context"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

var (
	// SkipRest is what a step returns to end its loop, with the state that it was given as the result.
	SkipRest = errors.New("skip the remaining rounds") //nolint:staticcheck // named as fs.SkipAll is
	// ErrNoFixedPoint is the error of a loop whose state still changed in its last round.
	ErrNoFixedPoint = errors.New("no fixed point")
)

// Iterate runs a loop. step describes the next state from the last one, which is d in round 0. The
// loop ends after limit rounds, or when step returns [SkipRest], and returns its last state, cached.
//
// Each state is computed and cached before the next step, and freed after it. Lineage is cut now
// and then, so neither memory nor the time of a round grows with their number. A dataset from
// before the loop that step gives to a join, a group, a set operation, Union, Zip or Cartesian is
// computed and partitioned once. No state has more partitions than d or the first round's.
//
// step runs in the driver, and may run actions with the context that it is given.
func (d Dataset[T]) Iterate[N ~int](ctx context.Context, limit N, step func(ctx context.Context, round int, state Dataset[T]) (Dataset[T], error)) (Dataset[T], error) {
	return iterate[T](ctx, d, valueCodec[T](), int(limit), step)
}

// Iterate is [Dataset.Iterate] for pairs.
func (p Pairs[K, V]) Iterate[N ~int](ctx context.Context, limit N, step func(ctx context.Context, round int, state Pairs[K, V]) (Pairs[K, V], error)) (Pairs[K, V], error) {
	return iterate[Pair[K, V]](ctx, p, pairCodec[K, V](), int(limit), step)
}

// FixedPoint is [Dataset.Iterate] until a round gives the rows that it was given, in any order. They are
// compared by their number and a 64-bit checksum. If limit rounds have all changed them, it returns
// the last state and [ErrNoFixedPoint].
func (d Dataset[T]) FixedPoint[N ~int](ctx context.Context, limit N, step func(state Dataset[T]) Dataset[T]) (Dataset[T], error) {
	return fixedPoint[T](ctx, d, valueCodec[T](), int(limit), step)
}

// FixedPoint is [Dataset.FixedPoint] for pairs.
func (p Pairs[K, V]) FixedPoint[N ~int](ctx context.Context, limit N, step func(state Pairs[K, V]) Pairs[K, V]) (Pairs[K, V], error) {
	return fixedPoint[Pair[K, V]](ctx, p, pairCodec[K, V](), int(limit), step)
}

// The methods have a type parameter so that they are compiled only where they are used.

type anyDataset = struct{ lazy *driver.Lazy }

func iterate[T any, D ~anyDataset](ctx context.Context, start D, c driver.Codec, limit int, step func(context.Context, int, D) (D, error)) (D, error) {
	l := loop{"Iterate", c, exec.Cache[T]{}, coalesceOp[T]{}, fillOp[T]{}, false}
	last, err := l.run(ctx, anyDataset(start).lazy, limit, func(ctx context.Context, round int, state *driver.Lazy) (*driver.Lazy, error) {
		next, err := step(ctx, round, D{state})
		return anyDataset(next).lazy, err
	})
	return D{last}, err
}

func fixedPoint[T any, D ~anyDataset](ctx context.Context, start D, c driver.Codec, limit int, step func(D) D) (D, error) {
	l := loop{"FixedPoint", c, exec.Cache[T]{}, coalesceOp[T]{}, digestOp[T]{}, true}
	last, err := l.run(ctx, anyDataset(start).lazy, limit, func(_ context.Context, _ int, state *driver.Lazy) (*driver.Lazy, error) {
		return anyDataset(step(D{state})).lazy, nil
	})
	return D{last}, err
}

// A loop is the operators of an iteration.
type loop struct {
	name            string
	codec           driver.Codec
	cache, coalesce any
	// fill computes a state. If the loop compares states, it emits a digest.
	fill     any
	compares bool
}

func (l loop) run(ctx context.Context, start *driver.Lazy, limit int, step func(context.Context, int, *driver.Lazy) (*driver.Lazy, error)) (*driver.Lazy, error) {
	if limit < 0 {
		return nil, start.Derive(l.name, fmt.Errorf("the limit is %d rounds: it must not be negative", limit), nil).Err()
	}
	ctx, rounds := driver.NewLoop(ctx, l.name, l.codec, l.cache, l.coalesce)
	defer rounds.End()
	var state *driver.Lazy
	var before digest
	for round, rows := 0, start; ; round++ {
		var after digest
		next := rounds.State(rows)
		err := fetch(ctx, next.Chain(l.name, nil, l.fill, 0), nil, func(d digest) { after = digest{after.rows + d.rows, after.sum + d.sum} })
		state.Unpersist()
		switch state = next; {
		case err != nil:
		case l.compares && round > 0 && after == before, !l.compares && round == limit:
			return state, nil
		case round == limit:
			return state, state.Failed(ctx, fmt.Errorf("%w after %s", ErrNoFixedPoint, plan.Count(limit, "round")))
		default:
			before = after
			if rows, err = step(ctx, round, state); errors.Is(err, SkipRest) {
				return state, nil
			}
		}
		if err != nil {
			state.Unpersist()
			return nil, err
		}
	}
}

// A digest sums up rows, whatever their order.
type digest struct{ rows, sum uint64 }

type digestOp[T any] struct{}

func (digestOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(digest)) {
	var d digest
	coder := codec.New[T]()
	exec.Each(t, n.Deps[0], part, func(v T) { d = digest{d.rows + 1, d.sum + xxhash.Sum64(coder.Bytes(v))} })
	emit(d)
}

type fillOp[T any] struct{}

func (fillOp[T]) Each(t *exec.Task, n *plan.Node, part int, _ func(digest)) {
	exec.Cache[T]{}.Fill(t, n.Deps[0], part)
}
