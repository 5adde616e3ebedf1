// Kmeans-plain is examples/kmeans written with Aggregate, and no library. Each line of INPUT is
// a label, which is ignored, and ten coordinates, separated by spaces.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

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

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: kmeans-plain INPUT")
	}
	points := e.CSVWith[point](brasa.CSVOptions{Separator: ' ', NoHeader: true}, os.Args[1]).Cache()
	centres, err := points.Take(ctx, k)
	if err != nil {
		return err
	}
	for range rounds {
		clusters, err := points.Aggregate(ctx,
			func() [k]cluster { return [k]cluster{} },
			func(clusters *[k]cluster, p point) { clusters[nearest(centres, &p.X)].add(&p.X, 1) },
			func(clusters *[k]cluster, other [k]cluster) {
				for c := range other {
					clusters[c].add(&other[c].sum, other[c].points)
				}
			})
		if err != nil {
			return err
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
		fmt.Println(strings.Trim(fmt.Sprint(centre.X), "[]"))
	}
	return nil
}
