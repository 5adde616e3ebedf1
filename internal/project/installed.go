package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/brasa-engine/brasa/internal/host"
)

// besideCommand opens the source in a release archive, where the command is bin/brasa and the
// library is src. It returns nil if the command is not in one.
func besideCommand() *library {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil
	}
	lib, _ := openLibrary(filepath.Join(self, "..", "..", "src"))
	return lib
}

// downloaded opens a copy of the module that go install fetched, and makes that copy if need be.
// Go's module cache will not do: Go refuses an overlay for a file in it, and go clean empties it.
func downloaded(m debug.Module, original func() (*library, error)) (*library, error) {
	data, err := host.DataDir()
	if err != nil {
		return nil, fmt.Errorf("finding a directory for the library's source: %w", err)
	}
	// Forks may share a version.
	dir := filepath.Join(data, fmt.Sprintf("%s-%.4x", m.Version, sha256.Sum256([]byte(m.Sum))))
	if lib, err := openLibrary(dir); err == nil {
		return lib, nil
	}
	from, err := original()
	if err != nil {
		return nil, err
	}
	copyErr := copyWhole(dir, from.dir)
	lib, err := openLibrary(dir) // another command may have been first
	if err != nil && copyErr != nil {
		return nil, fmt.Errorf("copying the library's source to %s: %w", dir, copyErr)
	}
	return lib, err
}

// copyWhole makes dir appear with all the files of from, or not at all.
func copyWhole(dir, from string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), ".copy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := os.CopyFS(temp, os.DirFS(from)); err != nil {
		return err
	}
	return os.Rename(temp, dir)
}
