// Tour does all that the web page can show. The browser tests and bench/web run it.
package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa"
)

const markup = `<img src=x onerror="document.title='broken'">`

func main() {
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		switch n, _ := strconv.Atoi(os.Args[2]); os.Args[1] {
		case "orders":
			return orders(ctx, e, os.Args[2])
		case "trouble":
			return trouble(ctx, e)
		case "tasks":
			return timed(ctx, e.Range(n, n).Filter(func(int) bool { return false }))
		}
		return work(ctx, e, os.Args[2])
	})
}

// orders waits in its last stage until the file gate exists.
func orders(ctx context.Context, e *brasa.Engine, gate string) error {
	parsed := e.Counter("orders parsed")
	orders := e.Range(240_000, 24).MapPartitions(func(t *brasa.Task, ids iter.Seq[int], emit func(int)) error {
		last := 0
		for last = range ids {
			parsed.Add(t, 1)
			emit(last)
		}
		time.Sleep(time.Duration(60+last*7919%53) * time.Millisecond)
		return nil
	}).Cache()
	if _, err := orders.Count(ctx); err != nil {
		return err
	}
	spent := orders.MapPairs(func(id int) (int, int) { return id % 5000, id }).
		ReduceByKey(func(a, b int) int { return a + b })
	customers := e.Range(5000, 12).
		Map(func(id int) int { return pause(id, 60) }).
		MapPairs(func(id int) (int, string) { return id, "customer " + strconv.Itoa(id) })
	_, err := spent.Join(customers, func(_, total int, _ string) int { return total }).
		Map(func(id, _ int) int { return pause(id, 100) }).
		Repartition(12).
		Map(func(id int) int {
			for _, err := os.Stat(gate); err != nil; _, err = os.Stat(gate) {
				time.Sleep(20 * time.Millisecond)
			}
			return pause(id, 100)
		}).Collect(ctx)
	return err
}

func pause(id, every int) int {
	if id%every == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return id
}

// trouble earns each piece of advice under a budget of 32 MiB, and then fails.
func trouble(ctx context.Context, e *brasa.Engine) error {
	marked := e.Counter(markup)
	rows := e.Range(80_000, 8).Map(func(id int) int { return pause(id, 10_000) })
	if _, err := rows.Count(ctx); err != nil {
		return err
	}
	_, err := rows.MapPairs(func(id int) (int, string) { return max(id-79_000, 0), strings.Repeat("x", 1000) }).
		GroupByKey().Map(func(_ int, values iter.Seq[string]) (n int) {
		for range values {
			n++
		}
		return n
	}).Collect(ctx)
	if err == nil {
		_, err = e.Range(1, 1).MapPartitions(func(t *brasa.Task, _ iter.Seq[int], _ func(int)) error {
			marked.Add(t, 7)
			fmt.Println("printed", markup)
			return nil
		}).Count(ctx)
	}
	if err == nil {
		_, err = e.Range(1, 1).Map(func(int) int { panic(markup) }).Collect(ctx)
	}
	return err
}

// work keeps the processors busy for about a millisecond in each of its tasks.
func work(ctx context.Context, e *brasa.Engine, tasks string) error {
	n, err := strconv.Atoi(tasks)
	if err != nil {
		return err
	}
	return timed(ctx, e.Range(n, n).Filter(func(x int) bool {
		for range 500_000 {
			x = x*6364136223846793005 + 1442695040888963407 ^ x>>29
		}
		return x == 0
	}))
}

// timed prints the seconds that collecting takes.
func timed(ctx context.Context, rows brasa.Dataset[int]) error {
	start := time.Now()
	_, err := rows.Collect(ctx)
	fmt.Println(time.Since(start).Seconds())
	return err
}
