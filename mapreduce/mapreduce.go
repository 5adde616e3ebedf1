// Package mapreduce runs jobs in the classic form: map, combine, partition, and reduce over keys in
// sorted order. It is a thin layer on the public API of package brasa, so a job reads any dataset,
// and gives the same files in one process as on a cluster.
//
// For mappers and reducers in other languages, see the command brasa mapreduce.
package mapreduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa"
)

// A Job turns rows of type T into pairs of K and V, and the values of each key into results of
// type R. Its functions may run more than once, and count with a [brasa.Counter] through their task.
type Job[T any, K comparable, V, R any] struct {
	// Map emits any number of pairs for a row. [brasa.Task.InputFile] tells the row's file.
	Map func(t *brasa.Task, row T, emit func(K, V)) error

	// Combine, if set, merges two values of a key, so that little is shuffled. It must be associative.
	Combine func(a, b V) V

	// Partition, if set, chooses a key's reducer, from 0 to reducers-1. The default is by hash.
	Partition func(key K, reducers int) int

	// Reduce is called once for each key, and each reducer has its keys in rising order. The values
	// come in the order of their rows. They are streamed, so they may exceed memory, and can be
	// ranged over any number of times until Reduce returns.
	Reduce func(t *brasa.Task, key K, values iter.Seq[V], emit func(R)) error

	// Reducers is the number of reducers, and of output files. The default is 1.
	Reducers int
}

// Run writes the job's results to dir as [brasa.Pairs.WriteText] does: a file for each reducer,
// with a line of the key, a tab and the result.
func (j Job[T, K, V, R]) Run(ctx context.Context, input brasa.Dataset[T], dir string, opts ...brasa.WriteOption) error {
	if j.Map == nil || j.Reduce == nil {
		return errIncomplete
	}
	return j.Apply(input).WriteText(ctx, dir, opts...)
}

var errIncomplete = errors.New("a mapreduce.Job needs both Map and Reduce")

// Apply returns the job's results under their keys, with a partition for each reducer. They can be
// written in any format, or be the input of another job.
func (j Job[T, K, V, R]) Apply(input brasa.Dataset[T]) brasa.Pairs[K, R] {
	reducers := cmp.Or(j.Reducers, 1)
	pairs := brasa.AsPairs(input.MapPartitions(brasa.With(j.Map, mapper)))
	if j.Partition == nil {
		pairs = pairs.ShufflePartitions(reducers)
	}
	if j.Combine != nil {
		pairs = pairs.ReduceByKey(j.Combine)
	}
	if j.Partition != nil {
		pairs = pairs.PartitionBy(brasa.NewPartitioner(reducers, brasa.With(placement[K]{j.Partition, reducers}, placer)))
	}
	// A group is reduced while it is being emitted, so its values are still open.
	groups := pairs.GroupByKeySorted().Map(func(_ K, values iter.Seq[V]) iter.Seq[V] { return values })
	return brasa.AsPairs(brasa.AsDataset(groups).MapPartitions(brasa.With(j.Reduce, reducer)))
}

type partitionFunc[T, U any] = func(*brasa.Task, iter.Seq[T], func(U)) error

func mapper[T any, K comparable, V any](f func(*brasa.Task, T, func(K, V)) error) partitionFunc[T, brasa.Pair[K, V]] {
	return func(t *brasa.Task, rows iter.Seq[T], emit func(brasa.Pair[K, V])) error {
		if f == nil {
			return errIncomplete
		}
		emitPair := func(k K, v V) { emit(brasa.Pair[K, V]{Key: k, Value: v}) }
		for row := range rows {
			if err := f(t, row, emitPair); err != nil {
				return err
			}
		}
		return nil
	}
}

func reducer[K comparable, V, R any](f func(*brasa.Task, K, iter.Seq[V], func(R)) error,
) partitionFunc[brasa.Pair[K, iter.Seq[V]], brasa.Pair[K, R]] {
	return func(t *brasa.Task, groups iter.Seq[brasa.Pair[K, iter.Seq[V]]], emit func(brasa.Pair[K, R])) error {
		if f == nil {
			return errIncomplete
		}
		var key K
		emitResult := func(r R) { emit(brasa.Pair[K, R]{Key: key, Value: r}) }
		for g := range groups {
			key = g.Key
			if err := f(t, key, g.Value, emitResult); err != nil {
				return fmt.Errorf("key %.200s: %w", fmt.Sprint(key), err)
			}
		}
		return nil
	}
}

type placement[K any] struct {
	f        func(K, int) int
	reducers int
}

func placer[K any](p placement[K]) func(K) int {
	return func(key K) int { return p.f(key, p.reducers) }
}
