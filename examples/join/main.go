// Join reads CSV files of orders and of customers, and prints each country's revenue in cents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa"
)

type order struct {
	CustomerID int32
	Cents      int64
}

type customer struct {
	CustomerID int32
	Country    string
}

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	if len(os.Args) != 3 {
		return errors.New("usage: join ORDERS CUSTOMERS")
	}
	cents := e.CSV[order](os.Args[1]).
		MapPairs(func(o order) (int32, int64) { return o.CustomerID, o.Cents })
	countries := e.CSV[customer](os.Args[2]).
		MapPairs(func(c customer) (int32, string) { return c.CustomerID, c.Country })

	revenue, err := cents.
		Join(countries, func(_ int32, cents int64, country string) brasa.Pair[string, int64] {
			return brasa.Pair[string, int64]{Key: country, Value: cents}
		}).
		MapPairs(func(_ int32, sale brasa.Pair[string, int64]) (string, int64) { return sale.Key, sale.Value }).
		ReduceByKey(func(a, b int64) int64 { return a + b }).
		SortByKey().
		Collect(ctx)
	for _, r := range revenue {
		fmt.Printf("%s,%d\n", r.Key, r.Value)
	}
	return err
}
