package spool

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"

	"github.com/brasa-engine/brasa/internal/mem"
)

// ErrNoRoom means that a block could not be kept in memory, and may not go to disk.
var ErrNoRoom = errors.New("no room in memory")

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// A Spool is a list of blocks. One goroutine appends and seals; after that any number
// may read. Its owner must drop it.
type Spool struct {
	group  *Group
	begun  uint64 // by the store's clock
	blocks []block
	chunks [][]byte // the memory under the blocks
	bytes  int64
	file   *os.File // open while writing only, so that sealed spools need no descriptor
	path   string
	size   int64  // of the file
	meter  *int64 // or nil; until it is sealed

	// Guarded by store.mu once sealed.
	memory, disk            int64 // charged to the store
	readers                 int
	sealed, moving, dropped bool
}

type block struct {
	data   []byte // nil if on disk
	offset int64
	size   int
	sum    uint32
}

// New starts a spool.
func (g *Group) New() *Spool {
	g.store.mu.Lock()
	defer g.store.mu.Unlock()
	g.writers++
	g.touch()
	return &Spool{group: g, begun: g.lastUse}
}

// Metered makes Append add to meter the bytes that find no room in memory. It returns sp.
func (sp *Spool) Metered(meter *int64) *Spool {
	sp.meter = meter
	return sp
}

// Append copies b in as the next block.
func (sp *Spool) Append(b []byte) error {
	data, err := sp.Alloc(len(b))
	if errors.Is(err, ErrNoRoom) && sp.group.policy != MemoryOnly {
		sp.blocks = append(sp.blocks, block{size: len(b)})
		sp.bytes += int64(len(b))
		if sp.meter != nil {
			*sp.meter += int64(len(b))
		}
		return sp.write(&sp.blocks[len(sp.blocks)-1], b)
	}
	copy(data, b)
	return err
}

// Alloc adds a block of n bytes in memory, aligned to 8, for the caller to fill before
// it seals the spool.
func (sp *Spool) Alloc(n int) ([]byte, error) {
	padded := (n + 7) &^ 7
	last := len(sp.chunks) - 1
	if last < 0 || cap(sp.chunks[last])-len(sp.chunks[last]) < padded {
		if err := sp.grow(padded); err != nil {
			return nil, err
		}
		last++
	}
	chunk := sp.chunks[last]
	sp.chunks[last] = chunk[:len(chunk)+padded]
	data := chunk[len(chunk) : len(chunk)+n : len(chunk)+n]
	sp.blocks = append(sp.blocks, block{data: data, size: n})
	sp.bytes += int64(n)
	return data, nil
}

func (sp *Spool) grow(n int) error {
	if sp.bytes+int64(n) > mem.HeapMax {
		n = max(n, mem.PageSize)
	}
	cost := int64(mem.Rounded(n))
	if n <= mem.HeapMax {
		cost *= 2 // the collector lets the heap grow to twice what is live
	}
	if ok, err := sp.group.reserve(cost, sp.begun); err != nil {
		return err
	} else if !ok {
		return ErrNoRoom
	}
	sp.memory += cost
	sp.chunks = append(sp.chunks, sp.group.store.pool.Get(n)[:0])
	return nil
}

// write puts a block's data at the end of the file.
func (sp *Spool) write(b *block, data []byte) (err error) {
	if sp.path == "" {
		if sp.path, err = sp.group.store.dir.NewPath(); err != nil {
			return diskError(err)
		}
	}
	if sp.file == nil {
		if sp.file, err = os.OpenFile(sp.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return diskError(err)
		}
	}
	if _, err = sp.file.WriteAt(data, sp.size); err != nil {
		return diskError(err)
	}
	b.offset, b.sum = sp.size, crc32.Checksum(data, castagnoli())
	sp.size += int64(len(data))
	return nil
}

func (sp *Spool) closeFile() error {
	if sp.file == nil {
		return nil
	}
	err := sp.file.Close()
	sp.file = nil
	return diskError(err)
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("spilling to disk (set TMPDIR to use another place): %w", err)
}

// Seal ends the writing. Sealing again does nothing.
func (sp *Spool) Seal() error {
	if sp.sealed {
		return nil
	}
	err := sp.closeFile()
	s := sp.group.store
	s.mu.Lock()
	defer s.mu.Unlock()
	sp.sealed, sp.meter = true, nil
	sp.group.writers--
	s.usage.Written += sp.bytes
	sp.chargeDisk()
	if sp.memory > 0 {
		sp.group.list(sp)
	}
	return err
}

func (sp *Spool) chargeDisk() {
	usage := &sp.group.store.usage
	usage.Disk += sp.size - sp.disk
	usage.Spilled += sp.size - sp.disk
	sp.disk = sp.size
}

// evict frees the spool's memory. It is called with store.mu held, and releases it while
// it writes.
func (sp *Spool) evict() (err error) {
	s := sp.group.store
	if sp.group.policy == MemoryOnly {
		sp.dropped = true
		sp.freeIfUnused()
		return nil
	}
	sp.group.unlist(sp)
	sp.moving = true
	s.mu.Unlock()
	for i := 0; i < len(sp.blocks) && err == nil; i++ {
		if b := &sp.blocks[i]; b.data != nil {
			err = sp.write(b, b.data)
		}
	}
	err = errors.Join(err, sp.closeFile())
	s.mu.Lock()
	sp.moving = false
	s.evicted.Broadcast()
	sp.chargeDisk()
	if err == nil {
		sp.freeMemory()
	} else {
		sp.group.list(sp)
	}
	sp.freeIfUnused()
	return err
}

// Drop frees the spool, as soon as its last reader is done. A nil spool is allowed.
func (sp *Spool) Drop() {
	if sp == nil {
		return
	}
	_ = sp.Seal() // the data is unwanted, so failing to close its file is no loss
	s := sp.group.store
	s.mu.Lock()
	defer s.mu.Unlock()
	sp.dropped = true
	sp.freeIfUnused()
}

func (sp *Spool) freeIfUnused() {
	if !sp.dropped || sp.readers > 0 || sp.moving {
		return
	}
	sp.group.unlist(sp)
	sp.freeMemory()
	if sp.path != "" {
		_ = os.Remove(sp.path) // whatever stays goes with the scratch directory
		sp.group.store.usage.Disk -= sp.disk
		sp.path, sp.size, sp.disk = "", 0, 0
	}
}

func (sp *Spool) freeMemory() {
	s := sp.group.store
	for _, chunk := range sp.chunks {
		s.pool.Put(chunk)
	}
	for i := range sp.blocks {
		sp.blocks[i].data = nil
	}
	s.usage.Memory -= sp.memory
	sp.chunks, sp.memory = nil, 0
}
