package brasa

import (
	"fmt"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A Storage is where a cache keeps its partitions.
type Storage int

const (
	// MemoryAndDisk keeps in memory what fits, and the rest on disk.
	MemoryAndDisk Storage = iota
	// MemoryOnly keeps what fits, and computes the rest again when it is needed.
	MemoryOnly
	// DiskOnly leaves the memory to others.
	DiskOnly
)

// Cache returns a dataset with the same rows, whose partitions are kept once an action has
// computed them: in memory, or on disk when that is full. The datasets used least recently
// leave memory first. A cache is freed by Unpersist, or when the program can no longer reach it.
func (d Dataset[T]) Cache() Dataset[T] { return d.CacheIn(MemoryAndDisk) }

// CacheIn is [Dataset.Cache] with a choice of storage.
func (d Dataset[T]) CacheIn(storage Storage) Dataset[T] {
	return Dataset[T]{cache(d.lazy, exec.Cache[T]{}, valueCodec[T](), storage)}
}

// Unpersist frees the cache of a dataset that Cache returned. The dataset stays usable, and
// is computed anew by each action.
func (d Dataset[T]) Unpersist() { d.lazy.Unpersist() }

// Cache is [Dataset.Cache] for pairs.
func (p Pairs[K, V]) Cache() Pairs[K, V] { return p.CacheIn(MemoryAndDisk) }

// CacheIn is [Dataset.CacheIn] for pairs.
func (p Pairs[K, V]) CacheIn(storage Storage) Pairs[K, V] {
	return Pairs[K, V]{cache(p.lazy, exec.Cache[Pair[K, V]]{}, pairCodec[K, V](), storage)}
}

// Unpersist is [Dataset.Unpersist] for pairs.
func (p Pairs[K, V]) Unpersist() { p.lazy.Unpersist() }

// Checkpoint returns a dataset with the same rows, which the first action that needs them
// saves to the cluster's shared storage. Recovery from a failure then starts there, and not at
// the input. Long loops are checkpointed by themselves. In one process it is stored as a shuffle is.
//
// A checkpoint ends the lineage of those that it was made from, which frees all that lies behind them.
func (d Dataset[T]) Checkpoint() Dataset[T] {
	return Dataset[T]{d.lazy.Checkpoint("Checkpoint", valueCodec[T]())}
}

// Checkpoint is [Dataset.Checkpoint] for pairs.
func (p Pairs[K, V]) Checkpoint() Pairs[K, V] {
	return Pairs[K, V]{p.lazy.Checkpoint("Checkpoint", pairCodec[K, V]())}
}

func cache(l *driver.Lazy, op any, c driver.Codec, storage Storage) *driver.Lazy {
	switch storage {
	case MemoryAndDisk:
		return l.Cache("Cache", c, op, spool.MemoryAndDisk, "keep in memory or on disk")
	case MemoryOnly:
		return l.Cache("Cache", c, op, spool.MemoryOnly, "keep in memory")
	case DiskOnly:
		return l.Cache("Cache", c, op, spool.DiskOnly, "keep on disk")
	}
	return l.Derive("Cache", fmt.Errorf("there is no Storage %d", storage), nil)
}
