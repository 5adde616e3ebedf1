package brasa

import (
	"cmp"
	"context"
	"slices"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Top returns the n rows with the largest keys, largest first. Of equal keys the earlier
// row wins. It holds up to 2n rows, and fails if those take a quarter of the memory budget.
func (d Dataset[T]) Top[K cmp.Ordered](ctx context.Context, n int, key func(T) K) ([]T, error) {
	return top[T, K](ctx, d.lazy, n, keyByOp[T, K]{key})
}

// Top is [Dataset.Top] for pairs.
func (p Pairs[K, V]) Top[S cmp.Ordered](ctx context.Context, n int, score func(K, V) S) ([]Pair[K, V], error) {
	return top[Pair[K, V], S](ctx, p.lazy, n, scoreOp[K, V, S]{score})
}

type scoreOp[K, V, S any] struct{ score func(K, V) S }

func (op scoreOp[K, V, S]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[S, Pair[K, V]])) {
	exec.Each(t, n.Deps[0], part, func(p Pair[K, V]) { emit(Pair[S, Pair[K, V]]{op.score(p.Key, p.Value), p}) })
}

func top[T any, K cmp.Ordered](ctx context.Context, l *driver.Lazy, n int, score any) ([]T, error) {
	l = l.Chain("Top", cmp.Or(checkCount(n), codec.For[T]().Err), score, 0)
	if l.Err() != nil {
		return nil, l.Err()
	}
	op := topOp[T, K]{n, l.Driver.Budget}
	best := op.leaders()
	if err := fetch(ctx, l.Chain("Top", nil, op, 0), nil, best.add); err != nil {
		return nil, err
	} else if best.err != nil {
		return nil, l.Failed(ctx, best.err)
	}
	best.trim()
	rows := make([]T, len(best.rows))
	for i, row := range best.rows {
		rows[i] = row.Value
	}
	return rows, nil
}

type topOp[T any, K cmp.Ordered] struct {
	n      int
	budget int64
}

func (op topOp[T, K]) leaders() *leaders[T, K] {
	return &leaders[T, K]{topOp: op, coder: codec.New[Pair[K, T]]()}
}

func (op topOp[T, K]) Each(t *exec.Task, n *plan.Node, part int, emit func(Pair[K, T])) {
	best := op.leaders()
	exec.Each(t, n.Deps[0], part, func(row Pair[K, T]) {
		best.add(row)
		t.Check(best.err)
	})
	best.trim()
	for _, row := range best.rows {
		emit(row)
	}
}

// leaders keeps the n rows with the largest keys, among up to twice as many candidates.
type leaders[T any, K cmp.Ordered] struct {
	topOp[T, K]
	coder *codec.Coder[Pair[K, T]]
	rows  []Pair[K, T]
	bytes int64
	full  bool // rows[n-1] is the key to beat
	err   error
}

func (l *leaders[T, K]) add(row Pair[K, T]) {
	if l.n == 0 || l.full && !cmp.Less(l.rows[l.n-1].Key, row.Key) || l.err != nil {
		return
	}
	l.rows = append(l.rows, l.coder.Clone(row))
	if l.count(len(l.rows)-1, 1); len(l.rows)/2 >= l.n {
		l.trim()
	}
	l.err = driver.Fits(l.budget, 2*l.bytes) // the tasks each have such a list too
}

// count adds or takes away the size of the rows from first on.
func (l *leaders[T, K]) count(first int, sign int64) {
	for i := first; i < len(l.rows); i++ {
		l.bytes += sign * int64(l.coder.Type().Size+l.coder.HeapSize(&l.rows[i]))
	}
}

func (l *leaders[T, K]) trim() {
	slices.SortStableFunc(l.rows, func(a, b Pair[K, T]) int { return cmp.Compare(b.Key, a.Key) })
	if len(l.rows) >= l.n {
		l.count(l.n, -1)
		l.rows, l.full = slices.Delete(l.rows, l.n, len(l.rows)), true
	}
}
