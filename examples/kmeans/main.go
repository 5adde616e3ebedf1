// Kmeans moves ten centres ten times, starting from the first ten points, and prints one on each
// line. Each line of INPUT is a label, which is ignored, and the coordinates, separated by spaces.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: kmeans INPUT")
	}
	vectors := e.Numbers(os.Args[1]).Map(func(row []float64) []float64 { return row[1:] })
	first, err := vectors.Take(ctx, 10)
	if err != nil {
		return err
	}
	// With ml.KMeansOptions{K: 10} it would choose its own start, and go on until the centres settle.
	model, err := ml.FitKMeans(ctx, vectors, ml.KMeansOptions{K: 10, Centres: first, Iterations: 10, Tolerance: -1})
	for _, centre := range model.Centres {
		fmt.Println(strings.Trim(fmt.Sprint(centre), "[]"))
	}
	return err
}
