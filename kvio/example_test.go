package kvio_test

import (
	"context"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/kvio"
)

type Order struct {
	User  string
	Cents int
}

// The totals of one collection replace another.
func ExampleCollection_Write() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		totals := kvio.Open[string, Order](e, "orders").Prefix("2026-").
			MapPairs(func(_ string, o Order) (string, int) { return o.User, o.Cents }).
			ReduceByKey(func(a, b int) int { return a + b })
		return kvio.Open[string, int](e, "totals").Write(ctx, totals, kvio.Overwrite())
	})
}

// Each of a day's orders becomes its user's latest.
func ExampleCollection_Upsert() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		orders := e.CSV[Order]("today.csv").KeyBy(func(o Order) string { return o.User })
		return kvio.Open[string, Order](e, "latest").Upsert(ctx, orders, kvio.KeepLast())
	})
}

// Orders get the cities of their users.
func ExampleCollection_Lookup() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		orders := e.CSV[Order]("today.csv").KeyBy(func(o Order) string { return o.User })
		return kvio.Open[string, string](e, "cities").Lookup(orders, func(_ string, _ Order, city string, found bool) string {
			if !found {
				return "unknown"
			}
			return city
		}).WriteText(ctx, "deliveries")
	})
}
