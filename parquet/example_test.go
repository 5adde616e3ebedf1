package parquet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

func Example() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		temp, err := os.MkdirTemp("", "example")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temp)
		dir := filepath.Join(temp, "orders")

		type order struct {
			Year  int
			Items []string
			Cents int64 `parquet:"price,decimal(2:18)"`
		}
		orders := e.Slice([]order{{2025, []string{"tea"}, 450}, {2026, []string{"cup", "pot"}, 1999}}, 1)
		if err := parquet.Write(ctx, orders, dir, brasa.SplitBy("Year")); err != nil {
			return err
		}

		type sale struct {
			Year  int     // from the directory
			Price float64 // the only column that is read
		}
		sales, err := parquet.Read[sale](e, dir).Collect(ctx)
		fmt.Println(sales)
		return err
	})
	// Output:
	// [{2025 4.5} {2026 19.99}]
}
