// Package scratch owns the temporary directory of one engine.
//
// The directory is made on first use, is private to the user, and goes when
// the engine closes or, if the process is killed, when the next engine opens.
// All of a user's engines keep theirs under one home directory, so that
// starting costs one failed lookup however crowded the system's temporary
// directory is.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/brasa-engine/brasa/internal/scratch/lockdir"
)

// A Dir hands out names for temporary files. It is safe for concurrent use.
type Dir struct {
	root string
	// home is the user's directory in root. Whoever leaves it empty removes it.
	// If something else has its name, engines work directly in root.
	home   string
	prefix string

	mu     sync.Mutex
	dir    *lockdir.Dir // nil until first use
	paths  uint64
	closed bool
}

// Open returns a temporary directory under root, or under [os.TempDir] if root
// is empty. It removes what dead processes left there, and creates nothing.
func Open(root string) *Dir {
	if root == "" {
		root = os.TempDir()
	}
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	name := "brasa-scratch-" + strconv.Itoa(max(os.Geteuid(), 0)) // -1 on Windows
	d := &Dir{root: root, home: filepath.Join(root, name), prefix: name + "-"}
	if _, err := os.Lstat(d.home); err == nil {
		lockdir.Sweep(d.parent(), d.prefix, nil)
		d.removeEmptyHome()
	}
	return d
}

// NewPath returns a file name that it has not returned before. The file does
// not exist; its directory does. After Close the error is [fs.ErrClosed].
func (d *Dir) NewPath() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	switch {
	case d.closed:
		err = fs.ErrClosed
	case d.dir == nil:
		d.dir, err = d.create()
	}
	if err != nil {
		return "", fmt.Errorf("temporary directory in %s: %w", d.root, err)
	}
	d.paths++
	return filepath.Join(d.dir.Path(), strconv.FormatUint(d.paths, 10)), nil
}

// Close removes the directory and all in it. Later calls do nothing.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.dir == nil {
		return nil
	}
	err := d.dir.Remove()
	d.dir = nil
	d.removeEmptyHome()
	return err
}

func (d *Dir) create() (*lockdir.Dir, error) {
	if err := os.MkdirAll(d.root, 0o777); err != nil {
		return nil, err
	}
	// Until it holds our directory, another engine may remove home, and another
	// user may then take its name. So it is checked again afterwards.
	for range 100 {
		if err := os.Mkdir(d.home, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		parent := d.parent()
		dir, err := lockdir.Create(parent, d.prefix)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || parent == d.parent():
			return dir, err
		default:
			_ = dir.Remove()
		}
	}
	return nil, fmt.Errorf("%s keeps being removed", d.home)
}

// parent returns where engines keep their directories: in home, unless
// something that cannot be trusted is there.
func (d *Dir) parent() string {
	if info, err := os.Lstat(d.home); err == nil && !lockdir.Private(info) {
		return d.root
	}
	return d.home
}

func (d *Dir) removeEmptyHome() {
	if d.parent() == d.home {
		_ = os.Remove(d.home)
	}
}
