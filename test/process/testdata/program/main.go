// Program behaves as its first argument says. Once it has spilled and staged files, it
// prints "ready".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/brasa-engine/brasa"
)

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	spilled := e.Range(100_000, 2).CacheIn(brasa.DiskOnly)
	// then writes the rows to "out", and calls f at the end of the second partition.
	then := func(f func(*brasa.Task) error) error {
		return spilled.MapPartitions(func(t *brasa.Task, rows iter.Seq[int], emit func(int)) error {
			for row := range rows {
				emit(row)
			}
			if t.Partition() == 0 {
				return nil
			}
			fmt.Println("ready")
			return f(t)
		}).WriteText(ctx, "out")
	}
	switch os.Args[1] {
	case "write":
		return then(func(*brasa.Task) error { return nil })
	case "error":
		return then(func(*brasa.Task) error { return errors.New("no luck") })
	case "panic":
		return then(func(*brasa.Task) error { panic("no luck") })
	case "wait":
		return then(func(t *brasa.Task) error { <-t.Context().Done(); return t.Context().Err() })
	case "stuck-task":
		return then(func(*brasa.Task) error { time.Sleep(time.Hour); return nil })
	case "read-stdin":
		return then(func(*brasa.Task) error { _, err := io.ReadAll(os.Stdin); return err })
	case "stuck-main", "panic-main":
		if _, err := spilled.Count(ctx); err != nil {
			return err
		}
		if fmt.Println("ready"); os.Args[1] == "panic-main" {
			panic("no luck")
		}
		time.Sleep(time.Hour)
	case "collect":
		rows, err := e.Range(1_000_000, 2).Collect(ctx)
		fmt.Println(len(rows))
		return err
	}
	return errors.New("unknown mode")
}
