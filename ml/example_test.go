package ml_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml"
)

func ExampleFitLinear() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		houses := e.Slice([][]float64{{50, 1, 160}, {80, 2, 230}, {120, 2, 310}, {65, 3, 210}}, 2).Map(ml.LabelLast)
		model, err := ml.FitLinear(ctx, houses, ml.Options{})
		fmt.Printf("%.2f %.2f\n", model.Weights, model.Intercept)
		return err
	})
	// Output:
	// [2.00 10.00] 50.00
}

func ExampleFitLogistic() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		points := e.Slice([][]float64{{0, 1}, {0, 2}, {1, 3}, {0, 4}, {1, 5}, {1, 6}}, 2).Map(ml.LabelFirst)
		model, err := ml.FitLogistic(ctx, points, ml.Options{L2: 0.01})
		if err != nil {
			return err
		}
		chances, err := e.Slice([][]float64{{0}, {3.5}, {7}}, 1).TryMap(model.Probability).Collect(ctx)
		fmt.Printf("%.2f\n", chances)
		return err
	})
	// Output:
	// [0.02 0.50 0.98]
}

func ExampleFitKMeans() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		vectors := e.Slice([][]float64{{0, 0}, {0, 2}, {10, 10}, {12, 10}}, 2)
		model, err := ml.FitKMeans(ctx, vectors, ml.KMeansOptions{K: 2, Seed: 1})
		slices.SortFunc(model.Centres, slices.Compare)
		fmt.Println(model.Centres)
		return err
	})
	// Output:
	// [[0 1] [11 10]]
}

func ExampleSave() {
	dir, err := os.MkdirTemp("", "models")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "prices.json")
	fmt.Println(ml.Save(path, ml.Linear{Weights: []float64{2, 10}, Intercept: 50}))
	fmt.Println(ml.Load[ml.Linear](path))
	// Output:
	// <nil>
	// {[2 10] 50} <nil>
}
