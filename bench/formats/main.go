// Formats is examples/groupby for JSON Lines and Parquet.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

type reading struct {
	Sensor string
	Value  float64
}

type summary struct {
	count          int
	sum, low, high float64
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 4 {
		return errors.New("usage: formats jsonl|parquet INPUT OUTDIR")
	}
	var readings brasa.Dataset[reading]
	switch format, input := os.Args[1], os.Args[2]; format {
	case "jsonl":
		readings = e.JSONLines[reading](input)
	case "parquet":
		readings = parquet.Read[reading](e, input)
	default:
		return fmt.Errorf("unknown format %q", format)
	}
	return readings.
		MapPairs(func(r reading) (string, summary) { return r.Sensor, summary{1, r.Value, r.Value, r.Value} }).
		ReduceByKey(func(a, b summary) summary {
			return summary{a.count + b.count, a.sum + b.sum, min(a.low, b.low), max(a.high, b.high)}
		}).
		Map(func(sensor string, s summary) string {
			return fmt.Sprintf("%s,%d,%v,%v,%v", sensor, s.count, s.low, s.sum/float64(s.count), s.high)
		}).
		WriteText(ctx, os.Args[3])
}
