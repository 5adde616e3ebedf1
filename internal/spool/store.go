// Package spool keeps the blocks that outlive an operator: shuffle output, cached
// partitions, spilled runs and results. A block stays in memory while the store has room
// and otherwise lives in its spool's file, under a checksum.
//
// Where a block lives never changes what a reader sees. The store's memory stays within
// its limit, and a spool that is being written or read is never evicted.
package spool

import (
	"sync"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/scratch"
)

// A Policy says where a group's blocks may live.
type Policy uint8

const (
	// MemoryAndDisk blocks take memory from older groups, and go to disk when evicted.
	MemoryAndDisk Policy = iota
	// MemoryOnly blocks take memory from older groups, and are lost when evicted.
	MemoryOnly
	// DiskOnly blocks go straight to disk.
	DiskOnly
	// Spare blocks use memory that nobody wants, and otherwise go to disk.
	Spare
)

// A Store shares a fixed amount of memory between groups.
type Store struct {
	pool  *mem.Pool
	dir   *scratch.Dir
	limit int64

	mu      sync.Mutex
	evicted sync.Cond // signals the end of a spool's move to disk
	usage   Usage
	clock   uint64
	groups  map[*Group]struct{} // those with a sealed spool in memory
}

// Usage is what a store holds, in bytes.
type Usage struct {
	Memory, Disk int64
	Written      int64 // ever, to memory or disk
	Spilled      int64 // ever, to disk
}

// NewStore returns a store that keeps at most limit bytes in memory.
func NewStore(pool *mem.Pool, dir *scratch.Dir, limit int64) *Store {
	s := &Store{pool: pool, dir: dir, limit: limit, groups: map[*Group]struct{}{}}
	s.evicted.L = &s.mu
	return s
}

// Usage reports what the store holds.
func (s *Store) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage
}

// A Group is the spools of one dataset. Eviction is least-recently-used by group.
type Group struct {
	store  *Store
	policy Policy

	// Guarded by store.mu.
	lastUse  uint64
	writers  int
	resident map[*Spool]struct{}
}

// NewGroup starts a dataset.
func (s *Store) NewGroup(policy Policy) *Group {
	return &Group{store: s, policy: policy, resident: map[*Spool]struct{}{}}
}

func (g *Group) touch() {
	g.store.clock++
	g.lastUse = g.store.clock
}

// reserve takes n bytes for a spool begun at the given time, evicting other groups if it
// must and may.
func (g *Group) reserve(n int64, begun uint64) (bool, error) {
	s := g.store
	if g.policy == DiskOnly || n > s.limit {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.usage.Memory+n > s.limit {
		victim := g.victim(begun)
		if victim == nil {
			return false, nil
		}
		if err := victim.evict(); err != nil {
			return false, err
		}
	}
	s.usage.Memory += n
	return true, nil
}

// victim picks a spool of the least recently used group. Groups used since the new spool
// was begun are spared, g among them: they are what it is computed from, and a scan that
// evicted its own input or output would write everything to disk and gain nothing.
func (g *Group) victim(begun uint64) (victim *Spool) {
	if g.policy == Spare {
		return nil
	}
	oldest := begun
	for other := range g.store.groups {
		if other.lastUse >= oldest || other.writers > 0 {
			continue
		}
		for sp := range other.resident {
			if sp.readers == 0 {
				victim, oldest = sp, other.lastUse
				break
			}
		}
	}
	return victim
}

func (g *Group) list(sp *Spool) {
	g.resident[sp] = struct{}{}
	g.store.groups[g] = struct{}{}
}

func (g *Group) unlist(sp *Spool) {
	if delete(g.resident, sp); len(g.resident) == 0 {
		delete(g.store.groups, g)
	}
}
