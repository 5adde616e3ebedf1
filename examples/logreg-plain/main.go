// Logreg-plain is examples/logreg written with Aggregate, and no library. Each line of INPUT is
// a label, 1 or -1, and ten features, separated by spaces.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/brasa-engine/brasa"
)

const rounds = 10

type vector [10]float64

type point struct {
	Y float64
	X vector
}

type gradient struct {
	sum    vector
	points int
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: logreg-plain INPUT")
	}
	points := e.CSVWith[point](brasa.CSVOptions{Separator: ' ', NoHeader: true}, os.Args[1]).Cache()

	var weights vector
	for range rounds {
		g, err := points.Aggregate(ctx,
			func() gradient { return gradient{} },
			func(g *gradient, p point) {
				dot := 0.0
				for i := range p.X {
					dot += weights[i] * p.X[i]
				}
				scale := p.Y / (1 + math.Exp(p.Y*dot))
				for i := range p.X {
					g.sum[i] += scale * p.X[i]
				}
				g.points++
			},
			func(g *gradient, other gradient) {
				for i, x := range other.sum {
					g.sum[i] += x
				}
				g.points += other.points
			})
		if err != nil {
			return err
		}
		for i, x := range g.sum {
			weights[i] += x / float64(g.points)
		}
	}
	for _, w := range weights {
		fmt.Println(w)
	}
	return nil
}
