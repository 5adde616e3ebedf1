package spool

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/brasa-engine/brasa/internal/mem"
)

// ErrDamaged means that a spool's file no longer holds what was written to it.
var ErrDamaged = errors.New("temporary file is damaged")

// A Reader reads a sealed spool, and keeps it in place until it is closed.
type Reader struct {
	spool *Spool
	file  *os.File
	buf   []byte
}

// Open returns nil if the spool is nil, was dropped, or was evicted with no disk to go to.
func (sp *Spool) Open() *Reader {
	if sp == nil {
		return nil
	}
	s := sp.group.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for sp.moving {
		s.evicted.Wait()
	}
	if sp.dropped {
		return nil
	}
	sp.readers++
	sp.group.touch()
	return &Reader{spool: sp}
}

// ErrGone is the error of reading a spool that Open returns nil for.
var ErrGone = errors.New("the blocks are no longer stored")

// Each visits all blocks in order, until one cannot be read or visit fails.
func (sp *Spool) Each(visit func(block []byte) error) error {
	reader := sp.Open()
	if reader == nil {
		return ErrGone
	}
	defer reader.Close()
	for i := range reader.Len() {
		block, err := reader.Block(i)
		if err == nil {
			reader.prefetch(i + 1)
			err = visit(block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prefetch asks for both ends of block i, which its reader needs before the processor can guess.
func (r *Reader) prefetch(i int) {
	if i < r.Len() {
		data := r.spool.blocks[i].data
		start := mem.Address(data)
		mem.Prefetch([]uintptr{start, start + uintptr(len(data)) - 1}, 1)
	}
}

// Live reports whether Open would succeed.
func (sp *Spool) Live() bool {
	reader := sp.Open()
	defer reader.Close()
	return reader != nil
}

// Len is the number of blocks.
func (r *Reader) Len() int { return len(r.spool.blocks) }

// Block returns block i, aligned to 8. It is read-only. A block from disk is valid until
// the next call, and one from memory until Close.
func (r *Reader) Block(i int) ([]byte, error) {
	b := &r.spool.blocks[i]
	if b.data != nil {
		return b.data, nil
	}
	if cap(r.buf) < b.size {
		pool := r.spool.group.store.pool
		pool.Put(r.buf)
		r.buf = pool.Get(b.size + b.size/8)
	}
	data := r.buf[:b.size]
	var err error
	if r.file == nil {
		r.file, err = os.Open(r.spool.path)
	}
	if err == nil {
		_, err = r.file.ReadAt(data, b.offset)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, fs.ErrNotExist),
		err == nil && crc32.Checksum(data, castagnoli()) != b.sum:
		return nil, fmt.Errorf("%w: %s at byte %d", ErrDamaged, r.spool.path, b.offset)
	case err != nil:
		return nil, err
	}
	return data, nil
}

// Close releases the spool. A nil or closed Reader is allowed.
func (r *Reader) Close() {
	if r == nil || r.spool == nil {
		return
	}
	if r.file != nil {
		_ = r.file.Close() // read-only
	}
	s := r.spool.group.store
	s.pool.Put(r.buf)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.spool.readers--
	r.spool.freeIfUnused()
	r.spool = nil
}

// Checksum extends sum with the checksum that blocks on disk are kept under.
func Checksum(sum uint32, b []byte) uint32 { return crc32.Update(sum, castagnoli(), b) }
