package exec

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A cache is guarded by its Executor's mutex.
type cache struct {
	group *spool.Group
	parts map[int]*spool.Spool
}

// EnableCache lets tasks store the partitions of a cache node.
func (x *Executor) EnableCache(id plan.ID, policy spool.Policy) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.caches[id] = &cache{group: x.Store.NewGroup(policy), parts: map[int]*spool.Spool{}}
}

// DisableCache frees a cache for good. Its node then passes rows on without storing them.
func (x *Executor) DisableCache(id plan.ID) {
	x.mu.Lock()
	c := x.caches[id]
	delete(x.caches, id)
	x.mu.Unlock()
	if c != nil {
		for _, part := range c.parts {
			part.Drop()
		}
	}
}

// Cache is the operator of a cache node. A partition is stored, encoded, while it is
// first computed, so that every reader gets rows of its own.
type Cache[T any] struct{}

// Each implements [Rows].
func (Cache[T]) Each(t *Task, n *plan.Node, part int, emit func(T)) {
	coder := codec.New[T]()
	hit := t.readCache(n, part, func(block []byte) {
		rows, _ := BlockSize(block)
		for range rows {
			t.Poll()
			var v T
			v, block = coder.Next(block)
			emit(v)
		}
	})
	if hit {
		return
	}
	if !n.Deps[0].Fresh {
		emit = Copied(emit)
	}
	t.fillCache(n, part, func(w *blockWriter) {
		if w == nil {
			Each(t, n.Deps[0], part, emit)
			return
		}
		write := writeRows(w, coder)
		Each(t, n.Deps[0], part, func(v T) {
			write(v)
			emit(v)
		})
	})
}

func (x *Executor) cached(id plan.ID, part int) (*cache, *spool.Spool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if c := x.caches[id]; c != nil {
		return c, c.parts[part]
	}
	return nil, nil
}

func (t *Task) readCache(n *plan.Node, part int, visit func(block []byte)) (hit bool) {
	_, stored := t.executor.cached(n.ID, part)
	reader := stored.Open()
	if reader == nil {
		return false
	}
	defer reader.Close()
	for i := range reader.Len() {
		block, err := reader.Block(i)
		if err != nil {
			stored.Drop()
			t.report.Missing = &sched.Output{Node: n, Index: part}
			t.Fail(err)
		}
		t.Fed += int64(len(block))
		visit(block)
	}
	return true
}

// fillCache calls compute with a writer, or with nil if the cache is disabled.
func (t *Task) fillCache(n *plan.Node, part int, compute func(*blockWriter)) {
	x := t.executor
	c, _ := x.cached(n.ID, part)
	if c == nil {
		compute(nil)
		return
	}
	sp := c.group.New()
	defer func() { sp.Drop() }()
	w := &blockWriter{env: &t.Env, send: func(block []byte) error {
		if sp == nil {
			return nil
		}
		err := sp.Append(block)
		if errors.Is(err, spool.ErrNoRoom) {
			sp.Drop()
			sp, err = nil, nil
		}
		return err
	}}
	compute(w)
	if w.flush(); sp == nil || t.Err != nil {
		return
	}
	t.Check(sp.Seal())

	x.mu.Lock()
	defer x.mu.Unlock()
	if x.caches[n.ID] == c && !c.parts[part].Live() { // the first of two racing tasks wins
		c.parts[part], sp = sp, nil
		t.report.Cached = append(t.report.Cached, sched.Output{Node: n, Index: part})
	}
}
