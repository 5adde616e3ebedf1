// Logreg takes ten gradient steps of a logistic regression, and prints its weights. Each line of
// INPUT is a label, 1 or -1, and the features, separated by spaces.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 2 {
		return errors.New("usage: logreg INPUT")
	}
	points := e.Numbers(os.Args[1]).Map(ml.LabelFirst)
	// With ml.Options{} it would find the best weights, and an intercept.
	model, err := ml.FitLogistic(ctx, points, ml.Options{Step: 1, Iterations: 10, NoIntercept: true})
	for _, w := range model.Weights {
		fmt.Println(w)
	}
	return err
}
