package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

// A nemesis deals faults from two decks at once: those that last, of which one at a time leaves the
// cluster able to work, and sudden ones, which thus also strike during a recovery.
type nemesis struct {
	bed    *testbed.Bed
	config config
	decks  [][]fault

	mu    sync.Mutex
	fired map[string]int
	// running has the start of each job, by its seed.
	running map[uint64]time.Time
}

// ordeal is the number of heartbeat timeouts after which a job is left in peace to finish. Faults
// can destroy work faster than a busy machine redoes it, which is no hang; and a further fault
// could free a job that does hang.
const ordeal = 5

func newNemesis(bed *testbed.Bed, c config) *nemesis {
	lasting := outages
	if c.partitions {
		lasting = slices.Concat(outages, partitions)
	}
	return &nemesis{
		bed: bed, config: c, decks: [][]fault{lasting, mishaps},
		fired: map[string]int{}, running: map[uint64]time.Time{},
	}
}

// track notes that a job runs until ended is called.
func (n *nemesis) track(seed uint64) (ended func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.running[seed] = time.Now()
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.running, seed)
	}
}

func (n *nemesis) truce() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, began := range n.running {
		if time.Since(began) > ordeal*n.config.heartbeat {
			return true
		}
	}
	return false
}

// rest waits for d and for the end of any truce, and reports whether ctx has yet to end.
func (n *nemesis) rest(ctx context.Context, d time.Duration) bool {
	for testbed.Sleep(ctx, d) && n.truce() {
		d = 50 * time.Millisecond
	}
	return ctx.Err() == nil
}

// run deals faults until working ends, and leaves the cluster whole unless ctx has ended too.
func (n *nemesis) run(ctx, working context.Context) error {
	group, working := errgroup.WithContext(working)
	for i, deck := range n.decks {
		r := rand.New(rand.NewPCG(n.config.seed, uint64(i)))
		group.Go(func() error {
			for {
				for _, card := range r.Perm(len(deck)) {
					if !n.rest(working, n.beats(r, 0.2, 1.5)) {
						return nil
					}
					if err := n.deal(ctx, working, deck[card], r); err != nil {
						return fmt.Errorf("%s: %w", deck[card].name, err)
					}
				}
			}
		})
	}
	return group.Wait()
}

// beats is a random time between two multiples of the heartbeat timeout.
func (n *nemesis) beats(r *rand.Rand, least, most float64) time.Duration {
	return time.Duration((least + (most-least)*r.Float64()) * float64(n.config.heartbeat))
}

// deal strikes the first node, in a random order, that offers the fault a target.
func (n *nemesis) deal(ctx, working context.Context, f fault, r *rand.Rand) error {
	// Most faults outlast the timeout, and the rest must pass unnoticed or nearly so.
	length, order := n.beats(r, 0.3, 2.5), r.Perm(len(n.bed.Nodes))
	// What a strike draws depends on timing, and must not shift the faults that follow.
	own := rand.New(rand.NewPCG(r.Uint64(), 0))
	for _, i := range order {
		undo, err := f.strike(target{ctx, n.bed, n.bed.Nodes[i], own})
		if err != nil {
			return err
		}
		if undo == nil {
			continue
		}
		n.bed.Log.Printf("fault: %s, on %v", f.name, n.bed.Nodes[i])
		n.mu.Lock()
		n.fired[f.name]++
		n.mu.Unlock()
		if f.lasts {
			testbed.Sleep(working, length)
			defer n.bed.Log.Printf("fault is over: %s", f.name)
		}
		return undo()
	}
	return nil
}

func (n *nemesis) unfired() (names []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, f := range slices.Concat(n.decks...) {
		if n.fired[f.name] == 0 {
			names = append(names, f.name)
		}
	}
	return names
}

func (n *nemesis) report(w io.Writer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, f := range slices.Concat(n.decks...) {
		fmt.Fprintf(w, "%5d  %s\n", n.fired[f.name], f.name)
	}
}
