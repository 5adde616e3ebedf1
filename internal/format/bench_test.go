package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// benchmark reads 16 MB of generated rows, and reports the time for each.
func benchmark[T any](b *testing.B, header string, row func(*rand.Rand) string, read reader[T]) {
	var text strings.Builder
	text.WriteString(header)
	for r := rand.New(rand.NewPCG(1, 1)); text.Len() < 16<<20; {
		text.WriteString(row(r) + "\n")
	}
	in := plan(b, 0, file(b, text.String()))
	b.SetBytes(in.Bytes)
	b.ReportAllocs()
	rows := 0
	for b.Loop() {
		for _, p := range allPieces(in) {
			must(b, read(p, new(Cursor), func(T) { rows++ }))
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}

type reading struct {
	Sensor string
	Value  float64
}

func readingAs(format string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		return fmt.Sprintf(format, r.IntN(1e5), 17e8+r.Int64N(1e6), 20+15*r.NormFloat64())
	}
}

func BenchmarkLines(b *testing.B) {
	benchmark(b, "", func(r *rand.Rand) string { return strings.Repeat("x", 80+r.IntN(40)) }, Lines)
}

func BenchmarkJSONLines(b *testing.B) {
	benchmark(b, "", readingAs(`{"sensor":"sensor-%06d","ts":%d,"value":%.2f}`), JSONLines[reading])
}

func BenchmarkCSV(b *testing.B) {
	for _, c := range [][3]string{
		{"plain", "sensor,ts,value\n", "sensor-%06d,%d,%.2f"},
		{"quoted", "sensor,ts,value\n", `"sensor, %06d","%d","%.2f"`},
		{"escaped", "sensor,ts,value\n", `"sensor ""%06d""",%d,%.2f`},
		{"long floats", "sensor,ts,value\n", "sensor-%06d,%d,%v"},
	} {
		b.Run(c[0], func(b *testing.B) { benchmark(b, c[1], readingAs(c[2]), csvWith[reading](CSVOptions{})) })
	}
	b.Run("integers", func(b *testing.B) {
		benchmark(b, "id,customer,cents\n", func(r *rand.Rand) string {
			return fmt.Sprintf("%d,%d,%d", r.IntN(1e7), r.Int32(), r.IntN(5e4))
		}, csvWith[struct{ Customer, Cents int64 }](CSVOptions{}))
	})
	b.Run("times", func(b *testing.B) {
		benchmark(b, "at\n", func(r *rand.Rand) string {
			return time.Unix(r.Int64N(2e9), 0).UTC().Format(time.DateTime)
		}, csvWith[struct{ At time.Time }](CSVOptions{}))
	})
	b.Run("ten floats", func(b *testing.B) {
		benchmark(b, "", func(r *rand.Rand) (row string) {
			for range 10 {
				row += fmt.Sprintf(" %.6f", r.NormFloat64())
			}
			return row[1:]
		}, csvWith[[10]float64](CSVOptions{NoHeader: true, Separator: ' '}))
	})
}
