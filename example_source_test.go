package brasa_test

import (
	"context"
	"fmt"

	"github.com/brasa-engine/brasa"
)

// calendar is a Source with a partition for each month.
type calendar []string

func (c calendar) Partitions(context.Context) (int, error) { return len(c), nil }

func (c calendar) Read(t *brasa.Task, emit func(string)) error {
	emit(c[t.Partition()] + "-01")
	emit(c[t.Partition()] + "-15")
	return nil
}

func ExampleSource() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		days, err := e.Read(calendar{"jan", "feb"}).Collect(ctx)
		fmt.Println(days)
		return err
	})
	// Output:
	// [jan-01 jan-15 feb-01 feb-15]
}
