package kv_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/brasa-engine/brasa/kv"
)

func Example() {
	type User struct{ City string }
	ctx := context.Background()
	client, err := kv.Dial(ctx, "") // BRASA_CLUSTER, or this user's latest node
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	users := client.Collection[string, User]("users")
	if err := users.Create(ctx, kv.Layout{}); err != nil && !errors.Is(err, kv.ErrExists) {
		log.Fatal(err)
	}
	if err := users.Put(ctx, "ana", User{City: "Porto"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(users.Get(ctx, "ana"))
	fmt.Println(users.Get(ctx, "rui"))
	// Output:
	// {Porto} true <nil>
	// {} false <nil>
}

func ExampleCollection_PutIfAbsent() {
	leases := client.Collection[string, string](kv.Default)
	fmt.Println(leases.PutIfAbsent(ctx, "lease", "first", kv.TTL(time.Minute)))
	fmt.Println(leases.PutIfAbsent(ctx, "lease", "second", kv.TTL(time.Minute)))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleCollection_CompareAndSet() {
	orders := client.Collection[string, string](kv.Default)
	fmt.Println(orders.Put(ctx, "order:1", "open"))
	fmt.Println(orders.CompareAndSet(ctx, "order:1", "open", "paid"))
	fmt.Println(orders.CompareAndSet(ctx, "order:1", "open", "cancelled"))
	// Output:
	// <nil>
	// true <nil>
	// false <nil>
}

func ExampleCollection_Update() {
	carts := client.Collection[string, []string](kv.Default)
	for _, item := range []string{"bread", "salt"} {
		fmt.Println(carts.Update(ctx, "cart:ana", func(cart []string, _ bool) ([]string, error) {
			return append(cart, item), nil
		}))
	}
	// Output:
	// [bread] <nil>
	// [bread salt] <nil>
}

func ExampleCollection_Add() {
	// The count starts again an hour after its first request.
	requests := client.Collection[string, int](kv.Default)
	fmt.Println(requests.Add(ctx, "requests:ana", 1, kv.TTL(time.Hour)))
	fmt.Println(requests.Add(ctx, "requests:ana", 1, kv.TTL(time.Hour)))
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func ExampleBatch_Apply() {
	stock := client.Collection[string, int](kv.Default)
	if err := stock.Batch().Put("pears", 3).Put("figs", 5).Add("figs", 2).Apply(ctx); err != nil {
		log.Fatal(err)
	}
	entries, err := stock.GetMany(ctx, "figs", "limes", "pears")
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range entries {
		fmt.Println(e.Key, e.Value, e.Found)
	}
	// Output:
	// figs 7 true
	// limes 0 false
	// pears 3 true
}

func ExampleBatch_Commit() {
	type Account struct {
		Owner string `kv:"together"`
		Kind  string
	}
	cash, savings := Account{"ana", "cash"}, Account{"ana", "savings"}
	accounts := client.Collection[Account, int](kv.Default)
	if err := accounts.Put(ctx, cash, 100); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		err := accounts.Batch().IfEqual(cash, 100).Add(cash, -30).Add(savings, 30).Commit(ctx)
		fmt.Println(err == nil, errors.Is(err, kv.ErrCondition))
	}
	fmt.Println(accounts.Get(ctx, savings))
	// Output:
	// true false
	// false true
	// 30 true <nil>
}

func ExampleCollection_Prefix() {
	type Key struct {
		Sensor string
		At     time.Time
	}
	readings := client.Collection[Key, float64]("readings")
	if err := readings.Create(ctx, kv.Layout{Ranged: true}); err != nil {
		log.Fatal(err)
	}
	noon := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	err := readings.Batch().
		Put(Key{"attic", noon.Add(time.Minute)}, 27.5).
		Put(Key{"attic", noon}, 27).
		Put(Key{"attic-door", noon}, 20).
		Apply(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for entry, err := range readings.Prefix("attic").Scan(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(entry.Key.At.Format("15:04"), entry.Value)
	}
	// Output:
	// 12:00 27
	// 12:01 27.5
}

func ExampleCollection_Range() {
	// Salt spreads the writes of rising keys, and scans still come in order.
	events := client.Collection[int, string]("events")
	if err := events.Create(ctx, kv.Layout{Ranged: true, Salt: 4}); err != nil {
		log.Fatal(err)
	}
	batch := events.Batch()
	for i := range 100 {
		batch.Put(i, "tick")
	}
	if err := batch.Apply(ctx); err != nil {
		log.Fatal(err)
	}
	for key, err := range events.Range(8, 11).Keys(ctx) {
		fmt.Println(key, err)
	}
	fmt.Println(events.From(90).Count(ctx))
	// Output:
	// 8 <nil>
	// 9 <nil>
	// 10 <nil>
	// 10 <nil>
}

func ExampleCollection_Locate() {
	at, err := client.Collection[string, string](kv.Default).Locate(ctx, "foo")
	fmt.Println(at.Slot, len(at.Replicas), err)
	// Output: 12182 1 <nil>
}

func ExampleClient_Counter() {
	views := client.Counter(kv.Default, "views")
	for range 10 {
		if err := views.Add(ctx, 2); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(views.Value(ctx))
	// Output: 20 <nil>
}

// packed stores numbers in two bytes each.
type packed struct{}

func (packed) Append(b []byte, v []uint16) ([]byte, error) {
	return binary.Append(b, binary.BigEndian, v)
}

func (packed) Decode(b []byte) ([]uint16, error) {
	v := make([]uint16, len(b)/2)
	_, err := binary.Decode(b, binary.BigEndian, v)
	return v, err
}

func ExampleCollection_WithValues() {
	samples := client.Collection[string, []uint16](kv.Default).WithValues(packed{})
	fmt.Println(samples.Put(ctx, "wave", []uint16{1, 258}))
	fmt.Println(client.Collection[string, []byte](kv.Default).Get(ctx, "wave"))
	// Output:
	// <nil>
	// [0 1 1 2] true <nil>
}
