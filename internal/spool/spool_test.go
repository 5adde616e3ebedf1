package spool_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work/worktest"
)

func newStore(t *testing.T, limit int64) *spool.Store {
	store, _ := worktest.NewStore(t, t.TempDir(), limit)
	return store
}

func blocksOf(seed byte, sizes ...int) (blocks [][]byte) {
	random := rand.NewChaCha8([32]byte{seed})
	for _, size := range sizes {
		b := make([]byte, size)
		_, _ = random.Read(b)
		blocks = append(blocks, b)
	}
	return blocks
}

func write(g *spool.Group, blocks [][]byte) (*spool.Spool, error) {
	sp := g.New()
	for _, b := range blocks {
		if err := sp.Append(b); err != nil {
			sp.Drop()
			return nil, err
		}
	}
	return sp, sp.Seal()
}

func mustWrite(t *testing.T, g *spool.Group, blocks [][]byte) *spool.Spool {
	t.Helper()
	sp, err := write(g, blocks)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sp.Drop)
	return sp
}

// verify reads every block and closes r.
func verify(r *spool.Reader, want [][]byte) error {
	defer r.Close()
	if r == nil || r.Len() != len(want) {
		return errors.New("blocks are missing")
	}
	for i := range want {
		got, err := r.Block(i)
		if err != nil {
			return err
		}
		if !bytes.Equal(got, want[i]) || len(got) > 0 && mem.Address(got)%8 != 0 {
			return fmt.Errorf("block %d differs or is not aligned", i)
		}
	}
	return nil
}

// spoolFiles lists the files under root that are of the given size.
func spoolFiles(t *testing.T, root string, size int64) (paths []string) {
	t.Helper()
	if err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Size() == size {
			paths = append(paths, path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestBlocksReadTheSameAnywhere(t *testing.T) {
	blocks := blocksOf(1, 0, 1, 9, mem.HeapMax, 0, 3, mem.PageSize, 3*mem.PageSize+1, 5)
	for _, policy := range []spool.Policy{spool.MemoryAndDisk, spool.DiskOnly, spool.Spare} {
		for _, limit := range []int64{0, 100, 2 * mem.PageSize, 1 << 30} {
			store := newStore(t, limit)
			if err := verify(mustWrite(t, store.NewGroup(policy), blocks).Open(), blocks); err != nil {
				t.Errorf("policy %d, limit %d: %v", policy, limit, err)
			}
			if u := store.Usage(); u.Memory > limit || (u.Disk == 0) != (limit == 1<<30 && policy != spool.DiskOnly) {
				t.Errorf("policy %d, limit %d: %+v", policy, limit, u)
			}
		}
	}
}

func TestEvictionOrder(t *testing.T) {
	store, page := newStore(t, 3*mem.PageSize), blocksOf(1, mem.PageSize)
	add := func(policy spool.Policy) *spool.Spool { return mustWrite(t, store.NewGroup(policy), page) }
	read := add(spool.MemoryOnly)
	reader := read.Open()
	used, idle := add(spool.MemoryOnly), add(spool.MemoryOnly)
	used.Open().Close()
	if add(spool.Spare); store.Usage().Disk != mem.PageSize {
		t.Error("spare blocks took another group's memory")
	}
	add(spool.MemoryAndDisk)
	if !read.Live() || !used.Live() || idle.Live() {
		t.Errorf("live: being read %t, lately used %t, idle %t", read.Live(), used.Live(), idle.Live())
	}
	if read.Drop(); read.Live() {
		t.Error("a dropped spool can be opened")
	}
	add(spool.MemoryAndDisk)
	if err := verify(reader, page); err != nil {
		t.Errorf("reading a dropped spool: %v", err)
	}
}

func TestGroupDoesNotEvictItself(t *testing.T) {
	g, page := newStore(t, mem.PageSize).NewGroup(spool.MemoryOnly), blocksOf(1, mem.PageSize)
	first := mustWrite(t, g, page)
	if _, err := write(g, page); !errors.Is(err, spool.ErrNoRoom) || !first.Live() {
		t.Errorf("got %v, and the first spool is live: %t", err, first.Live())
	}
}

func TestFailedEvictionLosesNothing(t *testing.T) {
	pool, dir, page := mem.NewPool(0), scratch.Open(t.TempDir()), blocksOf(1, mem.PageSize)
	t.Cleanup(pool.Close)
	store := spool.NewStore(pool, dir, mem.PageSize)
	old := mustWrite(t, store.NewGroup(spool.MemoryAndDisk), page)
	if err := dir.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := write(store.NewGroup(spool.MemoryAndDisk), page); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want the disk's error", err)
	}
	if err := verify(old.Open(), page); err != nil {
		t.Error(err)
	}
}

func TestDamagedFile(t *testing.T) {
	blocks := blocksOf(1, 1000, 1000)
	for name, damage := range map[string]func(path string) error{
		"removed":          os.Remove,
		"emptied":          func(path string) error { return os.Truncate(path, 0) },
		"cut at a block":   func(path string) error { return os.Truncate(path, 1000) },
		"one byte changed": func(path string) error { b := bytes.Join(blocks, nil); b[1999]++; return os.WriteFile(path, b, 0o600) },
	} {
		root := t.TempDir()
		store, _ := worktest.NewStore(t, root, 0)
		sp := mustWrite(t, store.NewGroup(spool.DiskOnly), blocks)
		if err := damage(spoolFiles(t, root, 2000)[0]); err != nil {
			t.Fatal(err)
		}
		if err := verify(sp.Open(), blocks); !errors.Is(err, spool.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
		if sp.Drop(); len(spoolFiles(t, root, 2000)) > 0 {
			t.Errorf("%s: the file outlives its spool", name)
		}
	}
}

func TestConcurrentEviction(t *testing.T) {
	const limit = 6 * mem.PageSize
	store, blocks := newStore(t, limit), blocksOf(1, 100, mem.PageSize/2, 7)
	var mu sync.Mutex
	var shared [16]*spool.Spool
	var wg sync.WaitGroup
	for id := range uint64(4) {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(1, id))
			for range 100 {
				sp, err := write(store.NewGroup(spool.Policy(r.IntN(4))), blocks)
				if err != nil && !errors.Is(err, spool.ErrNoRoom) {
					t.Error(err)
				}
				i := r.IntN(len(shared))
				mu.Lock()
				sp, shared[i] = shared[i], sp
				other := shared[r.IntN(len(shared))]
				mu.Unlock()
				sp.Drop()
				if reader := other.Open(); reader != nil {
					if err := verify(reader, blocks); err != nil {
						t.Error(err)
					}
				}
				if u := store.Usage(); u.Memory > limit {
					t.Errorf("over the limit: %+v", u)
				}
			}
		})
	}
	wg.Wait()
	for _, sp := range shared {
		sp.Drop()
	}
}
