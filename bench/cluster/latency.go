package main

import (
	"context"
	"fmt"
	"time"

	"github.com/brasa-engine/brasa"
)

// emptyJob has a task for each node, which counts one row.
func emptyJob(ctx context.Context, e *brasa.Engine) error {
	n, err := e.Range(nodes, nodes).Count(ctx)
	if err == nil && n != nodes {
		return fmt.Errorf("counted %d rows, want %d", n, nodes)
	}
	return err
}

// emptyJobs returns the seconds that each took.
func emptyJobs(ctx context.Context, e *brasa.Engine, _ []string) (last event, _ error) {
	for range 500 {
		began := time.Now()
		if err := emptyJob(ctx, e); err != nil {
			return last, err
		}
		last.Values = append(last.Values, time.Since(began).Seconds())
	}
	return last, nil
}

func (b *benchmark) latency(ctx context.Context) error {
	var jobs, starts []float64
	for range 1 + b.runs {
		began := time.Now()
		last, err := b.watch(ctx, nil, []string{"empty"}, func(e event) error {
			if e.Kind == ready {
				starts = append(starts, time.Since(began).Seconds())
			}
			return nil
		})
		if err != nil {
			return err
		}
		if last.Tasks.Launched < nodes*len(last.Values) {
			return fmt.Errorf("%d jobs ran only %d tasks", len(last.Values), last.Tasks.Launched)
		}
		jobs = append(jobs, last.Values...)
	}
	row("latency", fmt.Sprintf("empty job of %d tasks, median of %d", nodes, len(jobs)),
		milliseconds(median(jobs)), goal("under 10 ms", median(jobs) < 0.010))
	row("latency", "its 99th percentile", milliseconds(quantile(jobs, 0.99)), goal("under 10 ms", quantile(jobs, 0.99) < 0.010))
	row("latency", "new driver, from its start to its first result", milliseconds(median(starts[1:])), "")
	row("latency", "the same when the nodes lack its binary, once", milliseconds(starts[0]), "")
	return nil
}
