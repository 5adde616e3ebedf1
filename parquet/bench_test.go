package parquet_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

// BenchmarkFormats writes the same rows in each format on one core, and reads the Parquet back.
func BenchmarkFormats(b *testing.B) {
	type reading struct {
		Sensor string
		Time   int64
		Value  float64
	}
	const n = 1_000_000
	sensors := make([]string, 10007)
	for i := range sensors {
		sensors[i] = fmt.Sprintf("sensor-%06d", i)
	}
	ctx, dir := b.Context(), filepath.Join(b.TempDir(), "out")
	e, err := brasa.Open(ctx, brasa.Slots(1))
	if err != nil {
		b.Fatal(err)
	}
	defer e.Close()
	rows := e.Range(n, 1).Map(func(i int) reading {
		return reading{sensors[i*31%len(sensors)], 1.7e9 + int64(i), float64(i*7919%5000) / 100}
	})
	run := func(name string, action func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := action(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/row")
		})
	}
	again := brasa.Overwrite()
	run("WriteCSV", func() error { return rows.WriteCSV(ctx, dir, again) })
	run("WriteJSONLines", func() error { return rows.WriteJSONLines(ctx, dir, again) })
	run("WriteParquet", func() error { return parquet.Write(ctx, rows, dir, again) })
	if err := parquet.Write(ctx, rows, dir, again); err != nil {
		b.Fatal(err)
	}
	run("ReadParquet", func() error {
		_, err := parquet.Read[reading](e, dir).Count(ctx)
		return err
	})
}
