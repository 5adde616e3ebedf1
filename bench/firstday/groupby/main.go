// Groupby is examples/groupby as written on a first day: it parses every column, and gives
// no thought to speed.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/brasa-engine/brasa"
)

type reading struct {
	Sensor string
	TS     int64
	Value  float64
}

type summary struct {
	Count         int
	Sum, Min, Max float64
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: groupby INPUT OUTDIR")
	}
	return e.CSV[reading](os.Args[1]).
		MapPairs(func(r reading) (string, summary) { return r.Sensor, summary{1, r.Value, r.Value, r.Value} }).
		ReduceByKey(func(a, b summary) summary {
			return summary{a.Count + b.Count, a.Sum + b.Sum, math.Min(a.Min, b.Min), math.Max(a.Max, b.Max)}
		}).
		Map(func(sensor string, s summary) string {
			return fmt.Sprint(sensor, ",", s.Count, ",", s.Min, ",", s.Sum/float64(s.Count), ",", s.Max)
		}).
		WriteText(ctx, os.Args[2])
}
