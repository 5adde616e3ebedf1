package main

import (
	"cmp"
	"context"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml"
)

// announceRead passes the rows on without their labels, and tells where they were read.
func announceRead(t *brasa.Task, rows iter.Seq[[]float64], emit func([]float64)) error {
	for row := range rows {
		emit(row[1:])
	}
	if err := t.Context().Err(); err != nil {
		return err
	}
	return announce(event{Kind: partitionRead, Number: t.Partition(), Node: os.Getppid()})
}

// kmeans is examples/kmeans, with its rounds and its reads of the input announced. The values of
// its result are the centres' coordinates.
func kmeans(ctx context.Context, e *brasa.Engine, args []string) (event, error) {
	began := time.Now()
	vectors := e.Numbers(args...).MapPartitions(announceRead)
	first, err := vectors.Take(ctx, 10)
	if err != nil {
		return event{}, err
	}
	var round int
	var unheard error
	model, err := ml.FitKMeans(ctx, vectors, ml.KMeansOptions{Centres: first, Iterations: 10, Tolerance: -1, OnIteration: func(float64) {
		round++
		unheard = cmp.Or(unheard, announce(event{Kind: roundEnded, Number: round}))
	}})
	return event{Values: slices.Concat(model.Centres...), Seconds: time.Since(began).Seconds()}, cmp.Or(err, unheard)
}
