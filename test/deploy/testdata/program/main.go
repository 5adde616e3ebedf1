// Program has the jobs of the deployment tests.
package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strconv"
	"time"

	"github.com/brasa-engine/brasa"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	switch args := os.Args[2:]; os.Args[1] {
	case "sum":
		return sum(ctx, e, args[0], args[1])
	case "fail":
		_, err := e.Range(1, 1).TryMap(func(int) (int, error) { return 0, os.ErrInvalid }).Count(ctx)
		return err
	}
	return os.ErrInvalid
}

// sum adds up the numbers below 100,000 after a shuffle. Each of its last tasks takes a tenth of a
// second, unless the file hurry exists.
func sum(ctx context.Context, e *brasa.Engine, tasks, hurry string) error {
	parts, err := strconv.Atoi(tasks)
	if err != nil {
		return err
	}
	total, err := e.Range(100_000, 12).Repartition(parts).
		MapPartitions(func(t *brasa.Task, rows iter.Seq[int], emit func(int)) error {
			if t.Partition() == 0 {
				fmt.Fprintln(os.Stderr, "the last stage runs")
			}
			if _, err := os.Stat(hurry); err != nil {
				time.Sleep(100 * time.Millisecond)
			}
			for row := range rows {
				emit(row)
			}
			return nil
		}).Reduce(ctx, func(a, b int) int { return a + b })
	if err == nil {
		fmt.Printf("sum=%d recomputed=%d slots=%d\n", total, e.Tasks().Recomputed, e.Slots())
	}
	return err
}
