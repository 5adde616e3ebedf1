package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"sync"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A Query asks for a dataset's rows.
type Query struct {
	Ref *Ref
	// Root is an [exec.Deliver] for the rows' type.
	Root exec.Root
	// Parts lists the partitions wanted. Nil is all.
	Parts []int
	// Keeps, if set, is how many times their size the rows will take in the program's
	// memory. The query fails as soon as that is more than half the budget.
	Keeps float64
	// Sized, if set, is told the number of rows before the first is read.
	Sized func(rows int)
}

// root returns the node that delivers a query's rows, with a task for each partition.
func (d *Driver) root(q Query) *plan.Node {
	root := &plan.Node{ID: plan.ID(d.lastNode.Add(1)), Name: q.Ref.Name, Site: q.Ref.Site,
		Parts: q.Ref.Parts, Deps: []*plan.Node{q.Ref.Node}, Op: q.Root}
	root.Effects = q.Ref.Effects
	return root
}

// adapt lets a task of root have several small partitions of a shuffle, or a piece of a large one.
func (d *Driver) adapt(root *plan.Node) {
	const taskBytes = 4 << 20
	if _, measured := plan.Feeders(root.Deps[0]); measured {
		root.Parts = min(root.Parts, max(int(min(root.Deps[0].Bytes/taskBytes, 1e9)), 4*d.Slots()))
		root.Reads, root.Spans, root.Splits = plan.Blocks, true, true
	}
}

// Partitions lists the numbers in [first, end).
func Partitions(first, end int) []int {
	parts := make([]int, max(end-first, 0))
	for i := range parts {
		parts[i] = first + i
	}
	return parts
}

// Fetch runs a query to its end, and then visits its rows in order. visit may be user code.
func Fetch[T any](ctx context.Context, d *Driver, q Query, visit func(T)) error {
	if q.Root == nil {
		q.Root = exec.Deliver[T]{}
	}
	coder := codec.New[T]()
	return d.fetch(ctx, q, func(block []byte) {
		exec.ReadRows(coder, block, func(v T) bool { visit(v); return true })
	})
}

func (d *Driver) fetch(ctx context.Context, q Query, visit func(block []byte)) error {
	defer runtime.KeepAlive(q.Ref)
	root := d.root(q)
	if q.Parts == nil {
		d.adapt(root)
		q.Parts = Partitions(0, root.Parts)
	}
	if err := d.workers.Prepare(root); err != nil {
		return err
	}
	r := &results{driver: d, keeps: q.Keeps, parts: map[int]*spool.Spool{}, sizes: map[int]int64{}}
	if err := r.open(); err != nil {
		return err
	}
	defer r.close()
	if err := d.run(ctx, sched.Submit{Root: root, Parts: q.Parts}, r); err != nil {
		return err
	}
	r.mu.Lock() // a losing twin may still be at work
	parts, rows := maps.Clone(r.parts), r.rows
	r.mu.Unlock()
	if q.Sized != nil {
		q.Sized(rows)
	}
	return exec.Protect(q.Ref.Node, func() error {
		for _, part := range q.Parts {
			if err := drain(ctx, parts[part], visit); err != nil {
				return err
			}
		}
		return nil
	})
}

// results holds the blocks of a job until all have come, since they are read in order.
type results struct {
	driver *Driver
	keeps  float64

	mu      sync.Mutex
	parts   map[int]*spool.Spool // nil once closed
	sizes   map[int]int64
	rows    int
	decoded int64
}

func (r *results) open() error {
	r.driver.Mu.Lock()
	defer r.driver.Mu.Unlock()
	if r.driver.closed {
		return ErrClosed
	}
	r.driver.users++
	return nil
}

func (r *results) attempt(_ context.Context, part int) (func([]byte) error, func(bool) error) {
	sp := r.driver.Executor.Spill.New()
	var rows int
	var decoded int64
	send := func(block []byte) error {
		n, size := exec.BlockSize(block)
		rows, decoded = rows+n, decoded+size
		if err := r.grow(part, decoded); err != nil {
			return err
		}
		return sp.Append(block)
	}
	return send, func(ok bool) error {
		err := sp.Seal()
		r.mu.Lock()
		defer r.mu.Unlock()
		if ok && err == nil && r.parts != nil && r.parts[part] == nil { // the first of two twins wins
			r.parts[part], r.rows = sp, r.rows+rows
			return nil
		}
		sp.Drop()
		return err
	}
}

// grow notes that a partition has at least the given size, which two attempts may both say.
func (r *results) grow(part int, decoded int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if more := decoded - r.sizes[part]; more > 0 {
		r.sizes[part], r.decoded = decoded, r.decoded+more
	}
	return Fits(r.driver.Budget, int64(float64(r.decoded)*r.keeps))
}

// Fits reports whether the program may be handed a result of this size.
func Fits(budget, bytes int64) error {
	if bytes <= budget/2 {
		return nil
	}
	return fmt.Errorf("the result needs more than %s, half the memory budget: "+
		"read it row by row with All, write it to files, or raise BRASA_MEMORY", host.FormatSize(budget/2))
}

func drain(ctx context.Context, sp *spool.Spool, visit func([]byte)) error {
	defer sp.Drop()
	return sp.Each(func(block []byte) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		visit(block)
		return nil
	})
}

func (r *results) close() {
	r.mu.Lock()
	for _, sp := range r.parts {
		sp.Drop()
	}
	r.parts = nil
	r.mu.Unlock()
	r.driver.Mu.Lock()
	defer r.driver.Mu.Unlock()
	r.driver.leave()
}

// Take visits blocks until they hold n rows. It tries one partition, and then four times
// as many each round. root makes the operator that delivers at most limit rows of each.
func (d *Driver) Take(ctx context.Context, q Query, n int, root func(limit int) exec.Root, visit func(block []byte)) error {
	var size int64
	for first, end := 0, 1; n > 0 && first < q.Ref.Parts; first, end = end, 4*end {
		q.Root, q.Parts = root(n), Partitions(first, min(end, q.Ref.Parts))
		q.Keeps = 1 / float64(len(q.Parts)) // any one partition may deliver all that is kept
		err := d.fetch(ctx, q, func(block []byte) {
			if rows, decoded := exec.BlockSize(block); n > 0 && Fits(d.Budget, size) == nil {
				n, size = n-rows, size+decoded
				visit(block)
			}
		})
		if err = cmp.Or(err, Fits(d.Budget, size)); err != nil {
			return err
		}
	}
	return nil
}
