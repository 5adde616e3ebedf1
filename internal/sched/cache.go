package sched

import (
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A cache records where partitions were stored. Workers evict without telling, so it may
// promise too much; the task that finds so reports the shuffles that it then needs.
type cache struct {
	parts   map[int]*partition // all that were ever stored
	present int
}

type partition struct {
	cache   *cache
	holders []*worker // the latest last
	durable bool
}

func (p *partition) present() bool { return p != nil && (p.durable || len(p.holders) > 0) }

// partition is nil if it was never stored.
func (s *Scheduler) partition(id plan.ID, index int) *partition {
	if c := s.caches[id]; c != nil {
		return c.parts[index]
	}
	return nil
}

// lacks narrows a range to the partitions that a cache does not have.
func (s *Scheduler) lacks(n *plan.Node, span plan.Range) plan.Range {
	for !span.Empty() && s.partition(n.ID, span.First).present() {
		span.First++
	}
	for !span.Empty() && s.partition(n.ID, span.End-1).present() {
		span.End--
	}
	return span
}

// cached notes that w stored a partition, and reports whether that had been lost.
func (s *Scheduler) cached(w *worker, part Output) (repaired bool) {
	id := part.Node.ID
	if s.forgotten[id] {
		return false
	}
	if s.caches[id] == nil {
		s.caches[id] = &cache{parts: map[int]*partition{}}
	}
	c := s.caches[id]
	p, known := c.parts[part.Index]
	if !known {
		p = &partition{cache: c}
		c.parts[part.Index] = p
	}
	was := p.present()
	p.durable = p.durable || part.Durable
	if !w.cached[p] {
		w.cached[p], p.holders = true, append(p.holders, w)
	}
	if was {
		return false
	}
	if c.present++; c.present == part.Node.Parts {
		s.do(Stored{id})
	}
	return known
}

// evict notes that w does not have a partition.
func (w *worker) evict(p *partition) {
	if !w.cached[p] {
		return
	}
	delete(w.cached, p)
	if p.holders = slices.DeleteFunc(p.holders, func(h *worker) bool { return h == w }); !p.present() {
		p.cache.present--
	}
}

func (s *Scheduler) loseCached(w *worker) {
	for p := range w.cached {
		w.evict(p)
	}
	s.release(w.places[0])
}

func (s *Scheduler) uncache(id plan.ID) {
	c := s.caches[id]
	if c == nil {
		return
	}
	for _, p := range c.parts {
		for _, w := range p.holders {
			delete(w.cached, p)
		}
	}
	if delete(s.caches, id); len(s.caches) == 0 {
		clear(s.versions)
	}
}

// dropCaches frees caches whose rows are void. A node may be listed more than once.
func (s *Scheduler) dropCaches(nodes []*plan.Node) {
	seen := map[plan.ID]bool{}
	for _, n := range nodes {
		if !seen[n.ID] {
			seen[n.ID] = true
			s.uncache(n.ID)
			s.do(Drop{n.ID})
		}
	}
}
