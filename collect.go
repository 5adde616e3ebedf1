package brasa

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/op"
	"github.com/brasa-engine/brasa/internal/record"
)

// A Go map takes about this many times the size of its entries.
const mapOverhead = 2.5

// query plans an action's dataset and calls run, whose error gets the action's line.
func query(ctx context.Context, l *driver.Lazy, run func(driver.Query) error) error {
	ref, err := l.Plan(ctx)
	if err != nil {
		return err
	}
	return l.Failed(ctx, run(driver.Query{Ref: ref}))
}

// fetch visits the rows of an action's dataset in order. adjust may be nil.
//
//go:noinline // or each caller would compile it again
func fetch[T any](ctx context.Context, l *driver.Lazy, adjust func(*driver.Query), visit func(T)) error {
	return query(ctx, l, func(q driver.Query) error {
		if adjust != nil {
			adjust(&q)
		}
		return driver.Fetch(ctx, l.Driver, q, visit)
	})
}

// returned is the dataset of an action that returns l's rows themselves.
//
//go:noinline // or each caller would compile it again
func returned[T any](name string, l *driver.Lazy) *driver.Lazy {
	return l.Chain(name, codec.For[T]().Err, passOp[T]{}, driver.Piecewise)
}

//go:noinline // or each caller would compile it again
func collect[T any](ctx context.Context, l *driver.Lazy, adjust func(*driver.Query)) ([]T, error) {
	var rows []T
	err := fetch(ctx, l, func(q *driver.Query) {
		q.Keeps, q.Sized = 1, func(n int) { rows = make([]T, 0, n) }
		if adjust != nil {
			adjust(q)
		}
	}, func(v T) { rows = append(rows, v) })
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Collect returns all rows, in order. It fails if they need more than half the memory budget.
func (d Dataset[T]) Collect(ctx context.Context) ([]T, error) {
	return collect[T](ctx, returned[T]("Collect", d.lazy), nil)
}

// Collect is [Dataset.Collect] for pairs.
func (p Pairs[K, V]) Collect(ctx context.Context) ([]Pair[K, V], error) {
	return collect[Pair[K, V]](ctx, returned[Pair[K, V]]("Collect", p.lazy), nil)
}

// CollectMap returns the pairs as a map. Of a key that repeats, the last value stays.
func (p Pairs[K, V]) CollectMap(ctx context.Context) (map[K]V, error) {
	m := map[K]V{}
	err := fetch(ctx, returned[Pair[K, V]]("CollectMap", p.lazy), func(q *driver.Query) { q.Keeps = mapOverhead },
		func(p Pair[K, V]) { m[p.Key] = p.Value })
	if err != nil {
		return nil, err
	}
	return m, nil
}

// CountByKey returns the number of pairs of each key.
func (p Pairs[K, V]) CountByKey(ctx context.Context) (map[K]int64, error) {
	counts, keys := map[K]int64{}, newKeyCoder[K]()
	l := countKeys("CountByKey", p.lazy.Chain("CountByKey", nil, keysOp[K, V]{}, driver.Rowwise), keyCodec[K]())
	if err := fetchCounts(ctx, l, func(r record.Record) { counts[keys.key(r)] = op.CountOf(r) }); err != nil {
		return nil, err
	}
	return counts, nil
}

func fetchCounts(ctx context.Context, l *driver.Lazy, visit func(record.Record)) error {
	return fetch(ctx, l, func(q *driver.Query) { q.Keeps = 1 }, visit)
}

// All yields the rows in order while they are computed, in bounded memory. If the action
// fails, the last thing yielded is the error. Leaving the loop cancels the rest.
func (d Dataset[T]) All(ctx context.Context) iter.Seq2[T, error] { return all[T](ctx, d.lazy) }

// All is [Dataset.All] for pairs.
func (p Pairs[K, V]) All(ctx context.Context) iter.Seq2[Pair[K, V], error] {
	return all[Pair[K, V]](ctx, p.lazy)
}

//go:noinline // or each caller would compile it again
func all[T any](ctx context.Context, l *driver.Lazy) iter.Seq2[T, error] {
	l = returned[T]("All", l)
	return func(yield func(T, error) bool) {
		coder := codec.New[T]()
		err := stream(ctx, l, exec.Deliver[T]{}, func(block []byte) bool {
			return exec.ReadRows(coder, block, func(v T) bool { return yield(v, nil) })
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func stream(ctx context.Context, l *driver.Lazy, root exec.Root, visit func(block []byte) bool) error {
	return query(ctx, l, func(q driver.Query) error {
		q.Root = root
		return l.Driver.Stream(ctx, q, visit)
	})
}

// Take returns the first n rows, and computes little more than those.
func (d Dataset[T]) Take(ctx context.Context, n int) ([]T, error) { return take[T](ctx, d.lazy, n) }

// Take is [Dataset.Take] for pairs.
func (p Pairs[K, V]) Take(ctx context.Context, n int) ([]Pair[K, V], error) {
	return take[Pair[K, V]](ctx, p.lazy, n)
}

func checkCount(n int) error {
	if n < 0 {
		return fmt.Errorf("n is %d: it must not be negative", n)
	}
	return nil
}

func take[T any](ctx context.Context, l *driver.Lazy, n int) ([]T, error) {
	rows, coder := []T{}, codec.New[T]()
	l = l.Chain("Take", cmp.Or(checkCount(n), coder.Type().Err), passOp[T]{}, 0)
	err := query(ctx, l, func(q driver.Query) error {
		return l.Driver.Take(ctx, q, n, func(limit int) exec.Root { return exec.Deliver[T]{Limit: limit} }, func(block []byte) {
			exec.ReadRows(coder, block, func(v T) bool {
				rows = append(rows, v)
				return len(rows) < n
			})
		})
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}
