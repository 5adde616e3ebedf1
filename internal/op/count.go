package op

import (
	"encoding/binary"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/table"
)

// Flusher returns the function that turns a combiner's entries into records, whose value
// is the key's note followed by the combined value.
func Flusher(emit func(record.Record)) func(key, note, value []byte) {
	var noted []byte
	return func(key, note, value []byte) {
		if len(note) > 0 {
			noted = append(append(noted[:0], note...), value...)
			value = noted
		}
		emit(record.Record{Key: key, Value: value})
	}
}

// CountKeys takes records whose values are only notes, and emits each key with a count.
// If memory is short a key may be emitted more than once.
type CountKeys struct{}

// Each implements [exec.Rows].
func (CountKeys) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	counts := table.NewValues(&t.Env, codec.New[int64]())
	defer counts.Keys.Close()
	resolve := func() {
		rows := counts.Keys.Resolve()
		for i := range rows {
			count, _ := counts.At(i)
			*count++
		}
		if counts.Keys.Settle(rows, 0, 0) {
			counts.Flush(Flusher(emit))
			counts.Keys.Restart()
			t.Unsteady = true
		}
	}
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		if len(r.Value) == 0 && counts.Keys.Push(r.Key) || len(r.Value) > 0 && counts.Keys.PushNoted(r.Key, r.Value) {
			resolve()
		}
	})
	resolve()
	counts.Flush(Flusher(emit))
}

// CountOf is the count in a record from [CountKeys] or [SumCounts].
func CountOf(r record.Record) int64 {
	return int64(binary.NativeEndian.Uint64(r.Value[len(r.Value)-8:]))
}

// SumCounts takes the sorted records of [CountKeys], and emits one for each key.
type SumCounts struct{}

// Each implements [exec.Rows].
func (SumCounts) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	var sum record.Record
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		if sum.Value != nil && string(r.Key) == string(sum.Key) {
			binary.NativeEndian.PutUint64(sum.Value[len(sum.Value)-8:], uint64(CountOf(sum)+CountOf(r)))
			return
		}
		if sum.Value != nil {
			emit(sum)
		}
		sum.Key, sum.Value = append(sum.Key[:0], r.Key...), append(sum.Value[:0], r.Value...)
	})
	if sum.Value != nil {
		emit(sum)
	}
}
