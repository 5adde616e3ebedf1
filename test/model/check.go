package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/brasa-engine/brasa"
)

// Check runs the pipeline of a seed, and returns an error that prints it if the engine
// disagrees with the model. An engine takes one Check at a time.
func Check(ctx context.Context, e *brasa.Engine, seed uint64) error {
	_, err := Generate(seed).Run(ctx, e)
	return err
}

// Run is [Check] for any pipeline. It also returns a digest for each dataset, of its exact
// rows in their order and partitions. Engines with one broadcast limit must give the same.
func (p Pipeline) Run(ctx context.Context, e *brasa.Engine) (digests []string, err error) {
	switch p.Types {
	case "int, int":
		digests, err = run[int, int](ctx, e, p)
	case "string, int":
		digests, err = run[string, int](ctx, e, p)
	case "string, []int32":
		digests, err = run[string, []int32](ctx, e, p)
	case "struct, int":
		digests, err = run[composite, int](ctx, e, p)
	case "float64, []int32":
		digests, err = run[float64, []int32](ctx, e, p)
	default:
		err = fmt.Errorf("there are no pairs of %q", p.Types)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%v", err, p)
	}
	return digests, nil
}

func run[K comparable, V any](ctx context.Context, e *brasa.Engine, p Pipeline) (digests []string, err error) {
	defer func() {
		// A corrupt row is found by a panic, here as in tasks.
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	data := make([][][]Row, len(p.Operators))
	for i, dataset := range build[K, V](e, p.Operators).datasets {
		s := p.Operators[i]
		want, freedom := evaluate(s, data[s.A], slices.Concat(data[s.B]...))
		parts, digest, err := observe(ctx, dataset)
		if err == nil {
			err = cmp.Or(freedom.allows(slices.Concat(parts...), want), checkPlaces(s, parts))
		}
		if err != nil {
			return nil, fmt.Errorf("dataset %d, %s: %w", i, s.Op, err)
		}
		data[i], digests = parts, append(digests, digest)
	}
	cold := build[K, V](e, p.Operators)
	for i, s := range p.Actions {
		if err := cold.act(ctx, s, slices.Concat(data[s.A]...)); err != nil {
			return nil, fmt.Errorf("action %d, %s: %w", i, s.Op, err)
		}
	}
	return digests, nil
}

// observe returns the partitions of a dataset, and their digest.
func observe[K comparable, V any](ctx context.Context, p brasa.Pairs[K, V]) ([][]Row, string, error) {
	type pair = brasa.Pair[K, V]
	parts, err := brasa.AsDataset(p).MapPartitions(func(_ *brasa.Task, items iter.Seq[pair], emit func([]pair)) error {
		emit(slices.Collect(items))
		return nil
	}).Collect(ctx)
	if err != nil {
		return nil, "", err
	}
	n, err := p.Partitions(ctx)
	if err := same(n, len(parts), err); err != nil {
		return nil, "", fmt.Errorf("counting partitions: %w", err)
	}
	rows, hash := make([][]Row, n), sha256.New()
	for i, part := range parts {
		rows[i] = mapped(part, readPair[K, V])
		for j, row := range part {
			// The key itself shows the sign of a zero, which its rank does not.
			fmt.Fprintln(hash, i, row.Key, rows[i][j].Value)
		}
	}
	return rows, fmt.Sprintf("%x", hash.Sum(nil)[:8]), nil
}
