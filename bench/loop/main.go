// Loop runs a thousand rounds of a join and a shuffle, each with items and a captured table of its
// own. For every hundred it prints the time of a round, and the live heap of the driver and of the
// largest process that runs tasks.
package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/brasa-engine/brasa"
)

const rounds, every, keys = 1000, 100, 10_000

type pairs = brasa.Pairs[int, int]

func main() { brasa.Main(run) }

func run(ctx context.Context, e *brasa.Engine) error {
	ones := e.Range(keys, 4).MapPairs(func(i int) (int, int) { return i, 1 })
	fmt.Println("| Rounds | ms a round | Driver's heap, MB | Tasks' heap, MB |\n|--:|--:|--:|--:|")
	start := time.Now()
	_, err := ones.Iterate(ctx, rounds+1, func(ctx context.Context, round int, state pairs) (pairs, error) {
		if round > 0 && round%every == 0 {
			took := time.Since(start)
			tasks, err := e.Range(e.Slots(), e.Slots()).Map(heap).Reduce(ctx, func(a, b float64) float64 { return max(a, b) })
			if err != nil {
				return state, err
			}
			fmt.Printf("| %d | %.2f | %.1f | %.1f |\n", round, took.Seconds()*1000/every, heap(0), tasks)
			start = time.Now()
		}
		shifts := make([]int, keys)
		shifts[0] = round
		fresh := e.Slice(shifts, 1).MapPairs(func(shift int) (int, int) { return shift, 0 })
		return state.Join(ones, func(_, a, b int) int { return a + b }).
			MapPairs(func(k, v int) (int, int) { return (k + shifts[0]) % keys, v }).
			Union(fresh).ReduceByKey(func(a, b int) int { return a + b }), nil
	})
	return err
}

func heap(int) float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
