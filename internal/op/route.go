package op

import (
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
)

// A Partitioner is a router that places records by their keys.
type Partitioner interface {
	plan.Partitioner
	exec.Router
	// Span returns the partitions [first, end) that may hold keys from low to high.
	Span(low, high []byte) (first, end int)
}

// Hash places keys in that many partitions by their hash.
type Hash int

// Parts implements [plan.Partitioner].
func (h Hash) Parts() int { return int(h) }

// Gathers implements [plan.Partitioner].
func (Hash) Gathers() bool { return true }

func (Hash) String() string { return "by hash" }

// Route implements [exec.Router].
func (h Hash) Route(*exec.Task, *plan.Node) func(record.Record, int, int64) int {
	return func(r record.Record, _ int, _ int64) int { return record.Bucket(record.Hash(r.Key), int(h)) }
}

// Span implements [Partitioner].
func (h Hash) Span(low, high []byte) (first, end int) {
	if string(low) != string(high) {
		return 0, int(h)
	}
	first = record.Bucket(record.Hash(low), int(h))
	return first, first + 1
}

// Deal spreads records evenly, by their position.
type Deal struct{}

// Route implements [exec.Router].
func (Deal) Route(_ *exec.Task, n *plan.Node) func(record.Record, int, int64) int {
	next := 0
	return func(_ record.Record, from int, row int64) int {
		if next++; row == 0 {
			next = from % n.Parts // so that many short partitions do not all start at 0
		} else if next == n.Parts {
			next = 0
		}
		return next
	}
}

// Stay keeps records in their partition. Such a shuffle only stores them.
type Stay struct{}

// Route implements [exec.Router].
func (Stay) Route(*exec.Task, *plan.Node) func(record.Record, int, int64) int {
	return func(_ record.Record, from int, _ int64) int { return from }
}
