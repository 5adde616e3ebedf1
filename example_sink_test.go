package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa"
)

// printer is a Sink that prints all rows or none. Its receipts are the text itself; a sink
// for much data would stage it in a file or a table, and return that one's name.
type printer struct{}

func (printer) Begin(context.Context, int) error { return nil }

func (printer) Write(_ *brasa.Task, rows iter.Seq[int]) (string, error) {
	return fmt.Sprint(slices.Collect(rows)), nil
}

func (printer) Commit(_ context.Context, receipts []string) error {
	_, err := fmt.Println(strings.Join(receipts, " "))
	return err
}

func (printer) Abort(context.Context) error { return nil }

func ExampleSink() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		return e.Range(4, 2).Write(ctx, printer{})
	})
	// Output:
	// [0 1] [2 3]
}
