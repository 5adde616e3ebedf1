package node

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// binaries keeps programs' binaries by their hash. Those not in use are removed,
// the least recently used first, while all together exceed the limit.
type binaries struct {
	dir   string
	limit int64

	mu      sync.Mutex
	entries []*binary // the most recently released last
}

type binary struct {
	rpc.Digest
	path  string
	users int // guarded by the cache's mutex

	// loading makes drivers that bring one binary at once send it once.
	loading sync.Mutex
}

// receive gets the binary that s offers. It stays at path until release.
func (c *binaries) receive(s *rpc.Stream) (path string, release func(), err error) {
	release = func() {}
	path, err = rpc.ReceiveBinary(s, func(d rpc.Digest, download func(io.Writer) error) (string, error) {
		b := c.hold(d)
		release = func() { c.release(b) }
		return b.path, b.load(download)
	})
	if err != nil {
		release()
	}
	return path, release, err
}

func (c *binaries) hold(d rpc.Digest) *binary {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(b *binary) bool { return b.Digest == d })
	if i < 0 {
		i = len(c.entries)
		c.entries = append(c.entries, &binary{Digest: d, path: filepath.Join(c.dir, newID())})
	}
	c.entries[i].users++
	return c.entries[i]
}

func (c *binaries) release(used *binary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	used.users--
	c.entries = slices.DeleteFunc(c.entries, func(b *binary) bool { return b == used })
	if used.users > 0 || used.present() {
		c.entries = append(c.entries, used)
	}
	var total int64
	for _, b := range c.entries {
		total += b.Size
	}
	c.entries = slices.DeleteFunc(c.entries, func(b *binary) bool {
		if total <= c.limit || b.users > 0 {
			return false
		}
		total -= b.Size
		_ = os.Remove(b.path)
		return true
	})
}

// present asks the disk, which something else may have cleaned.
func (b *binary) present() bool {
	info, err := os.Stat(b.path)
	return err == nil && info.Size() == b.Size
}

func (b *binary) load(download func(io.Writer) error) error {
	b.loading.Lock()
	defer b.loading.Unlock()
	if b.present() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(b.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	if err = errors.Join(download(file), file.Close()); err != nil {
		_ = os.Remove(b.path)
	}
	return err
}
