package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// cacheLife is how long an unused entry is kept, as in Go's build cache.
const cacheLife = 5 * 24 * time.Hour

// lockEntry returns the program's directory in one part of the user's cache, and locks it.
// unlock may be called more than once.
func (p *program) lockEntry(part string) (entry string, unlock func(), err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, fmt.Errorf("finding a directory for the build: %w", err)
	}
	root := filepath.Join(cache, "brasa", part)
	sum := sha256.Sum256(fmt.Append(nil, p.source, p.target))
	entry = filepath.Join(root, fmt.Sprintf("%x", sum[:12]))
	if err := os.MkdirAll(entry, 0o700); err != nil {
		return "", nil, err
	}
	now := time.Now()
	if err := os.Chtimes(entry, now, now); err != nil {
		return "", nil, err
	}
	trim(root, now.Add(-cacheLife))

	lock := flock.New(filepath.Join(entry, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", nil, err
	}
	return entry, func() { _ = lock.Unlock() }, nil
}

// binaryName is what the program is called in usage messages and process lists.
func binaryName(source string) string {
	name := strings.Trim(strings.TrimSuffix(filepath.Base(source), ".go"), `./\`)
	if name == "" {
		name = "main"
	}
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return name
}

// trim removes the entries last used before cutoff. A failure only costs space,
// so it does not stop the run.
func trim(root string, cutoff time.Time) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}
