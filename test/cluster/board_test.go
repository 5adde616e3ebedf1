//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

const poll = 5 * time.Millisecond

// A board is a directory in which tasks and their test leave each other notes.
type board string

// A visit is one run of a step over a partition.
type visit struct{ part, node int }

type visits []visit

func (b board) path(name string) string { return filepath.Join(string(b), name) }

// note records that the calling process runs a step for a partition.
func (b board) note(step string, part int) {
	file, err := os.OpenFile(b.path(step), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		defer file.Close()
		_, err = fmt.Fprintln(file, part, brasatest.Node())
	}
	if err != nil {
		panic(err)
	}
}

// visits returns a step's notes, oldest first.
func (b board) visits(step string) (all visits) {
	text, _ := os.ReadFile(b.path(step)) // absent before the first
	for line := range strings.Lines(string(text)) {
		var v visit
		if _, err := fmt.Sscanln(line, &v.part, &v.node); err == nil && strings.HasSuffix(line, "\n") {
			all = append(all, v)
		}
	}
	return all
}

func (b board) await(t *testing.T, step string, n int) visits {
	t.Helper()
	await(t, fmt.Sprintf("%q has %d visits", step, n), func() bool { return len(b.visits(step)) >= n })
	return b.visits(step)
}

// first is true for one caller alone, among all processes.
func (b board) first(name string) bool { return os.Mkdir(b.path(name+".first"), 0o700) == nil }

// open lets all that wait at a gate go on, now and later.
func (b board) open(gate string) { b.note(gate+".open", 0) }

func (b board) wait(ctx context.Context, gate string) error {
	for len(b.visits(gate+".open")) == 0 && ctx.Err() == nil {
		time.Sleep(poll)
	}
	return ctx.Err()
}

// parts is the partitions that were visited, in rising order and with repeats.
func (vs visits) parts() (parts []int) {
	for _, v := range vs {
		parts = append(parts, v.part)
	}
	return sorted(parts)
}

// nodes is the set of nodes that visited, in rising order.
func (vs visits) nodes() (nodes []int) {
	for _, v := range vs {
		nodes = append(nodes, v.node)
	}
	return slices.Compact(sorted(nodes))
}

func (vs visits) on(node int) visits {
	return slices.DeleteFunc(slices.Clone(vs), func(v visit) bool { return v.node != node })
}

// before returns the same rows, and calls f at the start of each partition.
func before[T any](d brasa.Dataset[T], f func(*brasa.Task) error) brasa.Dataset[T] {
	return d.MapPartitions(func(task *brasa.Task, rows iter.Seq[T], emit func(T)) error {
		if err := f(task); err != nil {
			return err
		}
		for row := range rows {
			emit(row)
		}
		return nil
	})
}

// traced notes each run over a partition of d.
func traced[T any](b board, step string, d brasa.Dataset[T]) brasa.Dataset[T] {
	return before(d, func(task *brasa.Task) error {
		b.note(step, task.Partition())
		return nil
	})
}

// gated is traced, and holds the partitions from the given one on, before they read anything,
// until the step is opened.
func gated[T any](b board, step string, from int, d brasa.Dataset[T]) brasa.Dataset[T] {
	return before(d, func(task *brasa.Task) error {
		if b.note(step, task.Partition()); task.Partition() < from {
			return nil
		}
		return b.wait(task.Context(), step)
	})
}

// counted adds one to a counter for each row.
func counted[T any](counter *brasa.Counter, d brasa.Dataset[T]) brasa.Dataset[T] {
	return d.MapPartitions(func(task *brasa.Task, rows iter.Seq[T], emit func(T)) error {
		for row := range rows {
			counter.Add(task, 1)
			emit(row)
		}
		return nil
	})
}
