// Summaries reads the readings that `sensors sensor` has written to the store, sums up those of
// each sensor, and loads the result back as the collection sensor-summaries. Clients see the old
// summaries until they see all of the new.
//
//	brasa run --cluster ADDR ./examples/summaries
//	brasa kv get sensor-summaries sensor-0007
package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

type bySensor struct {
	Sensor string
	At     time.Time
}

type reading struct {
	Celsius float64 `json:"celsius"`
}

type summary struct {
	Readings int       `json:"readings"`
	Min      float64   `json:"min"`
	Max      float64   `json:"max"`
	Sum      float64   `json:"-"`
	Mean     float64   `json:"mean"`
	Last     time.Time `json:"last"`
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	readings := kvio.Open[bySensor, reading](e, "sensors-sensor").All()
	summaries := readings.MapPairs(func(key bySensor, r reading) (string, summary) {
		return key.Sensor, summary{Readings: 1, Min: r.Celsius, Max: r.Celsius, Sum: r.Celsius, Last: key.At}
	}).ReduceByKey(merge).MapValues(func(s summary) summary {
		s.Mean = math.Round(10*s.Sum/float64(s.Readings)) / 10
		return s
	}).Cache()

	target := kvio.Open[string, summary](e, "sensor-summaries")
	if err := target.Write(ctx, summaries, kvio.Overwrite(), kvio.Layout(kv.Layout{Ranged: true})); err != nil {
		return err
	}
	counts, err := summaries.Map(func(_ string, s summary) int { return s.Readings }).Collect(ctx)
	if err != nil {
		return err
	}
	total := 0
	for _, n := range counts {
		total += n
	}
	fmt.Printf("summarized %d readings of %d sensors in sensor-summaries\n", total, len(counts))
	return nil
}

func merge(a, b summary) summary {
	if b.Last.After(a.Last) {
		a.Last = b.Last
	}
	a.Readings, a.Sum, a.Min, a.Max = a.Readings+b.Readings, a.Sum+b.Sum, min(a.Min, b.Min), max(a.Max, b.Max)
	return a
}
