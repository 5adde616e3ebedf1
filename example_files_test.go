package brasa_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"

	"golang.org/x/text/encoding/charmap"

	"github.com/brasa-engine/brasa"
)

func ExampleEngine_Text() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lines, err := e.Text("examples/data/text/*.txt").Take(ctx, 1)
		fmt.Println(lines)
		return err
	})
	// Output:
	// [the engine reads a file and cuts it into partitions]
}

func ExampleEngine_CSV() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type customer struct {
			CustomerID int
			Land       string `csv:"country"`
		}
		rows, err := e.CSV[customer]("examples/data/customers.csv").Take(ctx, 2)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{1 BR} {2 DE}]
}

func ExampleEngine_CSVWith() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type edge struct{ Source, Target int }
		edges := e.CSVWith[edge](brasa.CSVOptions{Separator: ' ', NoHeader: true}, "examples/data/edges.txt")
		rows, err := edges.Take(ctx, 2)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{0 1} {1 2}]
}

func ExampleEngine_JSONLines() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type event struct {
			Path   string `json:"path"`
			Status int    `json:"status"`
		}
		rows, err := e.JSONLines[event]("examples/data/requests.jsonl").Take(ctx, 2)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{/ 200} {/missing 404}]
}

func ExampleEngine_TextWith() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lines, err := e.TextWith(brasa.TextOptions{Encoding: charmap.Windows1252}, "testdata/windows-1252.jsonl").Collect(ctx)
		fmt.Println(lines)
		return err
	})
	// Output:
	// [{"city": "São Paulo"}]
}

func ExampleEngine_JSONLinesWith() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type place struct{ City string }
		rows, err := e.JSONLinesWith[place](brasa.JSONOptions{Encoding: charmap.Windows1252}, "testdata/windows-1252.jsonl").Collect(ctx)
		fmt.Println(rows)
		return err
	})
	// Output:
	// [{São Paulo}]
}

func ExampleEngine_CSVOrSkip() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type item struct {
			Name  string
			Count int
		}
		skipped := e.Counter("bad items")
		items, bad := e.CSVOrSkip[item](skipped, brasa.CSVOptions{}, "testdata/stock.csv")
		good, err := items.Collect(ctx)
		if err != nil {
			return err
		}
		fmt.Println(good, skipped.Value())
		for row, err := range bad.All(ctx) { // or bad.WriteText(ctx, "rejects")
			if err != nil {
				return err
			}
			fmt.Println(row.Line, row.Text)
		}
		return nil
	})
	// Output:
	// [{bolt 12} {washer 40}] 2
	// 3 nut,many
	// 4 3" nail,7
}

func ExampleEngine_JSONLinesOrSkip() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		type place struct{ City string }
		skipped := e.Counter("bad places")
		places, _ := e.JSONLinesOrSkip[place](skipped, brasa.JSONOptions{}, "testdata/windows-1252.jsonl")
		n, err := places.Count(ctx)
		fmt.Println(n, skipped.Value())
		for _, failure := range skipped.Failures() {
			fmt.Println(failure.InputLine, failure.Err)
		}
		return err
	})
	// Output:
	// 0 1
	// 1 the line is not valid UTF-8: set JSONOptions.Encoding
}

func ExampleEngine_WholeFiles() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		firstWords, err := e.WholeFiles("examples/data/text").Map(func(path string, data []byte) string {
			return fmt.Sprintf("%s: %s", filepath.Base(path), bytes.Fields(data)[1])
		}).Collect(ctx)
		fmt.Println(firstWords)
		return err
	})
	// Output:
	// [engine.txt: engine fire.txt: is]
}

func ExampleEngine_Records() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		samples, err := e.Records(2, "testdata/samples.bin").Map(func(b []byte) uint16 { return binary.BigEndian.Uint16(b) }).Collect(ctx)
		fmt.Println(samples)
		return err
	})
	// Output:
	// [1 258 65535]
}

func ExampleEngine_Numbers() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		lengths, err := e.Numbers("examples/data/points.txt").Map(func(row []float64) int { return len(row) }).Take(ctx, 2)
		fmt.Println(lengths)
		return err
	})
	// Output:
	// [11 11]
}
