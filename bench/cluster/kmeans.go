package main

import (
	"context"
	"iter"
	"math"
	"os"
	"time"

	"github.com/brasa-engine/brasa"
)

const k, rounds = 10, 10

type vector [10]float64

type point struct {
	Label float64
	X     vector
}

type cluster struct {
	sum    vector
	points int
}

func (c *cluster) add(sum *vector, points int) {
	for i, x := range sum {
		c.sum[i] += x
	}
	c.points += points
}

func nearest(centres []point, x *vector) (best int) {
	least := math.Inf(1)
	for c := range centres {
		distance := 0.0
		for i, coordinate := range &centres[c].X {
			distance += (x[i] - coordinate) * (x[i] - coordinate)
		}
		if distance < least {
			best, least = c, distance
		}
	}
	return best
}

// announceRead passes the rows on, and tells where they were read.
func announceRead(t *brasa.Task, points iter.Seq[point], emit func(point)) error {
	for p := range points {
		emit(p)
	}
	if err := t.Context().Err(); err != nil {
		return err
	}
	return announce(event{Kind: partitionRead, Number: t.Partition(), Node: os.Getppid()})
}

// kmeans is examples/kmeans, with its rounds and its reads of the input announced. The values of
// its result are the centres' coordinates.
func kmeans(ctx context.Context, e *brasa.Engine, args []string) (last event, _ error) {
	began := time.Now()
	points := e.CSVWith[point](brasa.CSVOptions{Separator: ' ', NoHeader: true}, args...).MapPartitions(announceRead).Cache()
	centres, err := points.Take(ctx, k)
	if err != nil {
		return last, err
	}
	for round := range rounds {
		if err := announce(event{Kind: roundBegins, Number: round + 1}); err != nil {
			return last, err
		}
		clusters, err := points.Aggregate(ctx,
			func() [k]cluster { return [k]cluster{} },
			func(clusters *[k]cluster, p point) { clusters[nearest(centres, &p.X)].add(&p.X, 1) },
			func(clusters *[k]cluster, other [k]cluster) {
				for c := range other {
					clusters[c].add(&other[c].sum, other[c].points)
				}
			})
		if err != nil {
			return last, err
		}
		for c, cluster := range clusters {
			if cluster.points == 0 {
				continue
			}
			for i, x := range cluster.sum {
				centres[c].X[i] = x / float64(cluster.points)
			}
		}
	}
	for _, centre := range centres {
		last.Values = append(last.Values, centre.X[:]...)
	}
	last.Seconds = time.Since(began).Seconds()
	return last, nil
}
