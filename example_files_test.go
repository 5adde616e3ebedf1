package brasa_test

import (
	"context"
	"fmt"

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
