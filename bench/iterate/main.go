// Iterate times an iteration of logistic regression as less and less of its data fits in memory.
// bench/README.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/ml"
)

func main() {
	steps := flag.Int("steps", 10, "iterations for each figure")
	limit := flag.Duration("limit", 5*time.Minute, "time allowed for the whole table")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	err := errors.New("usage: iterate [-steps N] [-limit DURATION] POINTS, with N at least 2")
	if flag.NArg() == 1 && *steps >= 2 {
		err = table(ctx, flag.Arg(0), *steps)
	}
	if cancel(); err != nil {
		fmt.Fprintln(os.Stderr, "iterate:", err)
		os.Exit(1)
	}
}

// A run is the outcome of one fit.
type run struct {
	iteration time.Duration // the median
	memory    int64         // that the cache had
	weights   []float64
}

func fit(ctx context.Context, input string, steps int, storage brasa.Storage, options ...brasa.Option) (r run, _ error) {
	e, err := brasa.Open(ctx, options...)
	if err != nil {
		return r, err
	}
	var times []time.Duration
	var last time.Time
	model, err := ml.FitLogistic(ctx, e.Numbers(input).Map(ml.LabelFirst), ml.Options{
		Step: 1, Iterations: steps, NoIntercept: true, Storage: storage,
		OnIteration: func(float64) {
			if !last.IsZero() {
				times = append(times, time.Since(last))
			}
			r.memory, last = e.Usage().Memory, time.Now()
		},
	})
	if err = errors.Join(err, e.Close()); err != nil {
		return r, err
	}
	slices.Sort(times)
	r.iteration, r.weights = times[len(times)/2], model.Weights
	return r, nil
}

// budget returns the least budget that leaves so many bytes for caches.
func budget(bytes int64) brasa.Option {
	const unit = 64 << 10
	units := sort.Search(1<<24, func(n int) bool {
		return n*unit >= 1<<20 && exec.Divide(int64(n)*unit, runtime.GOMAXPROCS(0)).Storage >= bytes
	})
	return brasa.Memory(int64(units) * unit)
}

func table(ctx context.Context, input string, steps int) error {
	whole, err := fit(ctx, input, steps, brasa.MemoryAndDisk)
	if err != nil {
		return err
	}
	times := func(r run) float64 { return float64(r.iteration) / float64(whole.iteration) }
	fmt.Printf("%d MB of cached points on %d processors\n\n", whole.memory/1e6, runtime.GOMAXPROCS(0))
	fmt.Println("| In memory | ms, the rest on disk | against 100% | ms, the rest parsed again | against 100% |")
	fmt.Println("|--:|--:|--:|--:|--:|")
	var half, none run
	for _, percent := range []int64{100, 75, 50, 25, 0} {
		runs := [2]run{whole, whole}
		for i, storage := range []brasa.Storage{brasa.MemoryAndDisk, brasa.MemoryOnly} {
			if percent == 100 {
				break
			}
			if runs[i], err = fit(ctx, input, steps, storage, budget(whole.memory*percent/100)); err != nil {
				return err
			}
			if !slices.Equal(runs[i].weights, whole.weights) {
				return fmt.Errorf("with %d%% in memory the weights are %v, want %v", percent, runs[i].weights, whole.weights)
			}
		}
		if none = runs[1]; percent == 50 {
			half = runs[0]
		}
		fmt.Printf("| %.0f%% | %.1f | %.2fx | %.1f | %.1fx |\n", 100*float64(runs[0].memory)/float64(whole.memory),
			ms(runs[0].iteration), times(runs[0]), ms(runs[1].iteration), times(runs[1]))
	}
	floor := copyTime(int(whole.memory))
	fmt.Printf("\nWith half in memory an iteration takes %.2f times as long; the goal is at most 3.\n", times(half))
	fmt.Printf("A cached iteration is %.1f times as fast as one that parses the text; the goal is 25.\n", times(none))
	fmt.Printf("Memory is read at %.1f GB/s, so reading the points takes %.1f ms, and with no arithmetic the ratio would be %.1f.\n",
		float64(whole.memory)/floor.Seconds()/1e9, ms(floor), float64(none.iteration)/float64(floor))
	return nil
}

func ms(d time.Duration) float64 { return 1000 * d.Seconds() }

// copyTime is the best time in which all processors copy size bytes to buffers in their caches.
func copyTime(size int) time.Duration {
	const block = 32 << 10
	memory, best := slices.Repeat([]byte{1}, size), time.Hour
	for range 10 {
		var all sync.WaitGroup
		began := time.Now()
		for share := range slices.Chunk(memory, (size/runtime.GOMAXPROCS(0)/block+1)*block) {
			all.Go(func() {
				buffer := make([]byte, block)
				for piece := range slices.Chunk(share, block) {
					copy(buffer, piece)
				}
				runtime.KeepAlive(buffer)
			})
		}
		all.Wait()
		best = min(best, time.Since(began))
	}
	return best
}
