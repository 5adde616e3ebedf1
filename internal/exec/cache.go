package exec

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

var errCacheChanged = errors.New("an evicted partition was computed again and gave other rows: " +
	"keep its functions, and the variables that they use, the same, or cache it on disk too")

// A cache is guarded by its Executor's mutex.
type cache struct {
	group *spool.Group
	parts map[int]*spool.Spool
	sums  map[int]uint32 // of partitions that were stored, if they can be evicted
}

// An Origin says how a task gets a cached partition that its process lacks.
type Origin struct {
	// Parent returns the cache's input.
	Parent func() *plan.Node
	// Copy, if set, visits the blocks of a copy elsewhere. If it fails, they are computed.
	Copy func(visit func(block []byte) error) error
	// Apart, if set, must run the computation, which then cannot overlap with the reader's.
	Apart func(compute func())
	// Save, if set, is called once the partition is stored, and reports whether it made a
	// copy that survives this process.
	Save func() bool
}

// EnableCache lets tasks store the partitions of a cache node.
func (x *Executor) EnableCache(id plan.ID, policy spool.Policy) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.caches[id] != nil {
		return
	}
	x.caches[id] = &cache{group: x.Store.NewGroup(policy), parts: map[int]*spool.Spool{}}
	if policy == spool.MemoryOnly {
		x.caches[id].sums = map[int]uint32{}
	}
}

// DisableCache frees a cache for good. Its node then passes rows on without storing them.
func (x *Executor) DisableCache(id plan.ID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.caches[id].empty()
	delete(x.caches, id)
}

func (c *cache) empty() {
	if c == nil {
		return
	}
	for _, part := range c.parts {
		part.Drop()
	}
	clear(c.parts)
	clear(c.sums)
}

// ReadCache visits the blocks of a cached partition, and drops it if it is damaged. One that
// the process does not hold gives [spool.ErrGone].
func (x *Executor) ReadCache(id plan.ID, part int, visit func(block []byte) error) error {
	x.mu.Lock()
	var stored *spool.Spool
	if c := x.caches[id]; c != nil {
		stored = c.parts[part]
	}
	x.mu.Unlock()
	err := stored.Each(visit)
	if errors.Is(err, spool.ErrDamaged) {
		stored.Drop()
	}
	return err
}

// Cache is the operator of a cache node. A partition is stored, encoded, while it is
// first computed, so that every reader gets rows of its own.
type Cache[T any] struct {
	// Indexed gives each row a block of its own, for a [Shelf] to find it by.
	Indexed bool
}

// Each implements [Rows].
func (c Cache[T]) Each(t *Task, n *plan.Node, part int, emit func(T)) {
	coder := codec.New[T]()
	t.cached(n, part, func(block []byte) {
		rows, _ := BlockSize(block)
		for range rows {
			t.Poll()
			var v T
			v, block = coder.Next(block)
			emit(v)
		}
	}, func(parent *plan.Node, w *blockWriter, emits bool) {
		emit := emit
		if !parent.Fresh {
			emit = Copied(emit)
		}
		if w == nil {
			Each(t, parent, part, emit)
			return
		}
		write := c.writer(w, coder)
		Each(t, parent, part, func(v T) {
			if write(v); emits {
				emit(v)
			}
		})
		w.flush()
	})
}

// cached gets a partition of a cache to its reader. replay decodes a block and emits its
// rows. compute runs the parent, and writes its rows to w unless that is nil.
func (t *Task) cached(n *plan.Node, part int, replay func(block []byte), compute func(parent *plan.Node, w *blockWriter, emits bool)) {
	x := t.executor
	err := x.ReadCache(n.ID, part, func(block []byte) error {
		t.Fed += int64(len(block))
		replay(block)
		return nil
	})
	if errors.Is(err, spool.ErrDamaged) {
		t.report.Missing = &sched.Output{Node: n, Index: part}
	}
	if !errors.Is(err, spool.ErrGone) {
		t.Check(err)
		return
	}

	var origin Origin
	if len(n.Deps) > 0 {
		origin.Parent = func() *plan.Node { return n.Deps[0] }
	} else {
		origin = x.Origin(t, n, part)
	}
	f := x.startFill(n, part)
	defer f.discard()
	staged := t.stage(origin, compute)
	defer staged.Drop()
	switch {
	case staged != nil:
		t.Check(staged.Each(func(block []byte) error {
			replay(block)
			return f.append(block)
		}))
	case f.spool == nil:
		compute(origin.Parent(), nil, true)
	default:
		compute(origin.Parent(), &blockWriter{env: &t.Env, send: f.append}, true)
	}
	t.Check(t.Err)
	if stored, err := f.commit(); err != nil {
		t.Fail(CallError(err, n.Name, n.Site))
	} else if stored {
		t.report.Stored += f.bytes
		t.report.Cached = append(t.report.Cached, sched.Output{Node: n, Index: part, Durable: origin.Save != nil && origin.Save()})
	}
}

// stage returns all blocks of a partition, if they cannot be passed on as they come: a
// copy may break off, and a computation apart must end first.
func (t *Task) stage(origin Origin, compute func(*plan.Node, *blockWriter, bool)) (staged *spool.Spool) {
	var sp *spool.Spool
	defer func() {
		if staged == nil {
			sp.Drop()
		}
	}()
	if origin.Copy != nil {
		if sp = t.Spill.New(); origin.Copy(sp.Append) == nil && sp.Seal() == nil {
			return sp
		}
		sp.Drop()
	}
	if origin.Apart == nil {
		return nil
	}
	sp = t.Spill.New()
	origin.Apart(func() { compute(origin.Parent(), &blockWriter{env: &t.Env, send: sp.Append}, false) })
	t.Check(sp.Seal())
	return sp
}

// A fill is the storing of one partition. Its spool is nil if that was given up.
type fill struct {
	x     *Executor
	cache *cache
	id    plan.ID
	part  int
	spool *spool.Spool
	sum   uint32
	bytes int64
}

func (x *Executor) startFill(n *plan.Node, part int) *fill {
	x.mu.Lock()
	defer x.mu.Unlock()
	f := &fill{x: x, cache: x.caches[n.ID], id: n.ID, part: part}
	if f.cache != nil {
		f.spool = f.cache.group.New()
	}
	return f
}

func (f *fill) append(block []byte) error {
	if f.cache != nil && f.cache.sums != nil {
		f.sum = spool.Checksum(f.sum, block)
	}
	if f.spool == nil {
		return nil
	}
	f.bytes += int64(len(block))
	err := f.spool.Append(block)
	if errors.Is(err, spool.ErrNoRoom) {
		f.discard()
		return nil
	}
	return err
}

func (f *fill) discard() {
	f.spool.Drop()
	f.spool = nil
}

func (f *fill) commit() (stored bool, err error) {
	if f.spool != nil {
		if err := f.spool.Seal(); err != nil {
			return false, err
		}
	}
	f.x.mu.Lock()
	defer f.x.mu.Unlock()
	c := f.cache
	if c == nil || f.x.caches[f.id] != c {
		return false, nil
	}
	if before, ok := c.sums[f.part]; ok && before != f.sum {
		return false, errCacheChanged
	}
	if f.spool == nil || c.parts[f.part].Live() { // the first of two racing tasks wins
		return false, nil
	}
	if c.parts[f.part], f.spool = f.spool, nil; c.sums != nil {
		c.sums[f.part] = f.sum
	}
	return true, nil
}
