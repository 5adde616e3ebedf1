package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/streaming"
	"github.com/brasa-engine/brasa/internal/transport"
)

// A streaming job's driver and executors are this binary, which is not lifted. So the job's
// functions capture nothing, or come from brasa.With.
func init() {
	if rpc.IsExecutor() {
		transport.Start()
	}
}

type pair = brasa.Pair[string, string]

// runStreaming exits if the job fails.
func runStreaming(job *streaming.Job, inputs []string, dir string, overwrite bool) {
	transport.Start()
	if job.NoBackups {
		_ = os.Setenv("BRASA_BACKUP_TASKS", "0") // a valid name cannot fail
	}
	if job.Reducers == 0 && job.Combiner+job.Reducer != "" {
		fmt.Fprintln(os.Stderr, "brasa: with 0 reducers, only the mapper runs")
	}
	var options []brasa.WriteOption
	if overwrite {
		options = append(options, brasa.Overwrite())
	}
	switch job.Compression {
	case "gzip":
		options = append(options, brasa.Gzip())
	case "zstd":
		options = append(options, brasa.Zstd())
	}
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		splits, err := job.Splits(ctx, inputs)
		if err != nil {
			return err
		}
		err = outputLines(e, mappers{job, splits}).WriteText(ctx, dir, options...)
		if call, ok := errors.AsType[*brasa.Error](err); ok && call.Stack == "" {
			err = call.Err // without a line of this file
		}
		if errors.Is(err, fs.ErrExist) {
			err = errors.New(strings.ReplaceAll(err.Error(), "brasa.Overwrite()", "--overwrite"))
		}
		if err == nil {
			counters := e.Counters()
			for _, name := range slices.Sorted(maps.Keys(counters)) {
				fmt.Printf("%s=%d\n", name, counters[name])
			}
		}
		// The engine waits for its tasks, which use the files.
		return errors.Join(err, closeEngine(e, err), streaming.RemoveFiles())
	})
}

func closeEngine(e *brasa.Engine, failure error) error {
	if failure != nil {
		return e.Abandon()
	}
	return e.Close()
}

func outputLines(e *brasa.Engine, m mappers) brasa.Dataset[string] {
	job := m.job
	if job.Reducers == 0 {
		return e.Read(mappersAlone{m})
	}
	pairs := brasa.AsPairs(e.Read(m))
	if job.Combiner != "" {
		pairs = brasa.AsPairs(brasa.AsDataset(pairs.SortWithinPartitions()).MapPartitions(brasa.With(job, combiner)))
	}
	if job.Reducers == 1 {
		pairs = pairs.PartitionByHash(1)
	} else {
		pairs = pairs.PartitionBy(brasa.NewPartitioner(job.Reducers, brasa.With(job, partitioner)))
	}
	return brasa.AsDataset(pairs.SortWithinPartitions()).MapPartitions(brasa.With(job, reducer))
}

// mappers is a source with a partition for each split.
type mappers struct {
	job    *streaming.Job
	splits []streaming.Split
}

func (m mappers) Partitions(context.Context) (int, error) { return len(m.splits), nil }

func (m mappers) Read(t *brasa.Task, emit func(pair)) error {
	return m.job.Map(t, m.splits[t.Partition()], func(key, value string) { emit(pair{Key: key, Value: value}) })
}

type mappersAlone struct{ mappers }

func (m mappersAlone) Read(t *brasa.Task, emit func(string)) error {
	return m.job.MapOnly(t, m.splits[t.Partition()], emit)
}

func combiner(job *streaming.Job) func(*brasa.Task, iter.Seq[pair], func(pair)) error {
	return func(t *brasa.Task, pairs iter.Seq[pair], emit func(pair)) error {
		return job.Combine(t, unpaired(pairs), func(key, value string) { emit(pair{Key: key, Value: value}) })
	}
}

func partitioner(job *streaming.Job) func(string) int { return job.Partition }

func reducer(job *streaming.Job) func(*brasa.Task, iter.Seq[pair], func(string)) error {
	return func(t *brasa.Task, pairs iter.Seq[pair], emit func(string)) error {
		return job.Reduce(t, unpaired(pairs), emit)
	}
}

func unpaired(pairs iter.Seq[pair]) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		pairs(func(p pair) bool { return yield(p.Key, p.Value) })
	}
}
