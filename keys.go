package brasa

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/table"
)

// Placer returns a function, for one goroutine, that tells in which of n partitions
// [Pairs.PartitionByHash] places a key. It is the same in every process.
func Placer[K comparable](n int) func(K) int {
	keys := codec.New[K]()
	return func(k K) int { return record.Bucket(record.Hash(keys.Key(k)), n) }
}

// Cloner returns a function, for one goroutine, that copies a value with all that it points to. It
// returns nil for a type whose values share nothing that could be changed, such as numbers and strings.
func Cloner[T any]() func(T) T {
	if !codec.For[T]().Mutable {
		return nil
	}
	return codec.New[T]().Clone
}

// A Numbering gives keys the numbers 0, 1, 2... in the order in which it first sees them, so that
// arrays can stand in for maps. It compares keys as operators do. It holds all keys in memory,
// with 50 to 100 bytes for each.
type Numbering[K comparable] struct {
	task    *Task
	numbers *table.Values[uint32]
	coder   *codec.Coder[K]
	keys    []K
}

// NewNumbering returns an empty Numbering, which lasts until the task's function returns.
func (t *Task) NewNumbering[K comparable]() *Numbering[K] {
	n := &Numbering[K]{task: t, numbers: table.NewValues(&t.task.Env, codec.New[uint32]()), coder: codec.New[K]()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ending = append(t.ending, func() {
		n.numbers.Keys.Close()
		n.numbers = nil
	})
	return n
}

// Append appends the number of each key to numbers. It is fastest with hundreds of keys at a time.
func (n *Numbering[K]) Append(numbers []uint32, keys ...K) []uint32 {
	index, coder := n.table(), n.coder
	for len(keys) > 0 {
		for _, k := range keys {
			if index.Keys.Push(coder.Key(k)) {
				break
			}
		}
		count := index.Keys.Resolve()
		for i := range count {
			number, added := index.At(i)
			if added {
				*number, n.keys = uint32(len(n.keys)), append(n.keys, coder.Clone(keys[i]))
			}
			numbers = append(numbers, *number)
		}
		if keys = keys[count:]; len(n.keys) >= math.MaxInt32 {
			n.task.task.FailIn(n.task.node, fmt.Errorf("a Numbering holds fewer than %d keys: use more partitions", math.MaxInt32))
		}
		if index.Keys.Crowded() {
			index.Keys.Grow()
		}
	}
	return numbers
}

// Keys returns the keys, each at its number.
func (n *Numbering[K]) Keys() []K { return n.keys }

// Reset forgets all keys, and keeps the memory for the next.
func (n *Numbering[K]) Reset() {
	n.table().Keys.Reset(1 << bits.Len(uint(4*len(n.keys))))
	n.keys = make([]K, 0, len(n.keys))
}

func (n *Numbering[K]) table() *table.Values[uint32] {
	if n.numbers == nil {
		panic(fmt.Errorf("brasa.Numbering: %w", errEnded))
	}
	return n.numbers
}
