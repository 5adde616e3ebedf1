// Package worktest lends a [work.Env] to tests, and checks that they give everything back.
package worktest

import (
	"sync/atomic"
	"testing"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work"
)

// NewStore returns a store of limit bytes with its files under root. The test fails if it
// ends with anything in the store or taken from the pool.
func NewStore(t testing.TB, root string, limit int64) (*spool.Store, *mem.Pool) {
	pool, dir := mem.NewPool(1<<30), scratch.Open(root)
	store := spool.NewStore(pool, dir, limit)
	t.Cleanup(func() {
		pool.Trim()
		if usage := store.Usage(); usage.Memory != 0 || usage.Disk != 0 || pool.Resident() != 0 {
			t.Errorf("left behind: %+v in the store, %d bytes from the pool", usage, pool.Resident())
		}
		pool.Close()
		if err := dir.Close(); err != nil {
			t.Error(err)
		}
	})
	return store, pool
}

// NewEnv returns an Env that spills to a [NewStore].
func NewEnv(t testing.TB, quota int, storeLimit int64) (*work.Env, *spool.Store) {
	store, pool := NewStore(t, t.TempDir(), storeLimit)
	return &work.Env{Pool: pool, Spill: store.NewGroup(spool.Spare), Quota: quota, Stopped: new(atomic.Bool)}, store
}

// Run calls task, and returns the error that it unwound with.
func Run(env *work.Env, task func()) (err error) {
	defer func() {
		if p := recover(); p != nil && p != (work.Unwind{}) {
			panic(p)
		}
		err = env.Err
	}()
	task()
	return nil
}
