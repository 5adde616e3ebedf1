package brasa

import (
	"cmp"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

var (
	ascending  = record.Order{By: record.Ascending}
	descending = record.Order{By: record.Descending}
)

// SortBy orders the rows by their keys, across partitions. Rows with equal keys keep their
// order. To divide the keys evenly, it first computes a sample of d.
func (d Dataset[T]) SortBy[K cmp.Ordered](key func(T) K) Dataset[T] {
	return Dataset[T]{d.lazy.Sort("SortBy", sortCodec(key), ascending, false)}
}

// SortByDesc is [Dataset.SortBy] with the largest key first.
func (d Dataset[T]) SortByDesc[K cmp.Ordered](key func(T) K) Dataset[T] {
	return Dataset[T]{d.lazy.Sort("SortByDesc", sortCodec(key), descending, false)}
}

func sortCodec[T, K any](key func(T) K) driver.Codec {
	c := valueCodec[T]()
	c.Encode = sortKeyOp[T, K]{key}
	return c
}

type sortKeyOp[T, K any] struct{ key func(T) K }

func (op sortKeyOp[T, K]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	keys, rows := codec.New[K](), codec.New[T]()
	exec.Each(t, n.Deps[0], part, func(v T) {
		value := rows.Bytes(v)
		emit(record.Record{Key: keys.Key(op.key(v)), Value: value})
	})
}

// SortFunc is [Dataset.SortBy] with a comparison, as [slices.SortFunc] takes. Sorting by a
// key is several times faster, and for pairs a key may be a struct.
func (d Dataset[T]) SortFunc(compare func(a, b T) int) Dataset[T] {
	return Dataset[T]{d.lazy.Sort("SortFunc", valueCodec[T](), record.Order{Rows: &comparator[T]{compare}}, false)}
}

type comparator[T any] struct{ compare func(a, b T) int }

func (c *comparator[T]) RowSize() int { return codec.For[T]().Size }

func (c *comparator[T]) NewSlots(n int) record.Slots {
	return &slots[T]{c.compare, codec.New[T](), make([]T, n)}
}

type slots[T any] struct {
	compare func(a, b T) int
	coder   *codec.Coder[T]
	rows    []T
}

func (s *slots[T]) Load(slot int, value []byte) { s.rows[slot] = s.coder.Decode(value) }
func (s *slots[T]) Compare(a, b int) int        { return s.compare(s.rows[a], s.rows[b]) }

// SortByKey orders the pairs by key, as [Dataset.SortBy] does. Structs and arrays order by
// their first field, then their second, and so on.
func (p Pairs[K, V]) SortByKey() Pairs[K, V] {
	return Pairs[K, V]{p.lazy.Sort("SortByKey", pairCodec[K, V](), ascending, true)}
}

// SortByKeyDesc is [Pairs.SortByKey] with the largest key first.
func (p Pairs[K, V]) SortByKeyDesc() Pairs[K, V] {
	return Pairs[K, V]{p.lazy.Sort("SortByKeyDesc", pairCodec[K, V](), descending, true)}
}

// SortWithinPartitions orders each partition by key, with no shuffle.
func (p Pairs[K, V]) SortWithinPartitions() Pairs[K, V] {
	return Pairs[K, V]{p.lazy.SortWithin("SortWithinPartitions", pairCodec[K, V](), ascending)}
}
