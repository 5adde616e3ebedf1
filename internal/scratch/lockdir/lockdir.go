// Package lockdir makes working directories that a later process removes if
// their owner dies.
//
// On disk, each is a private directory that holds a lock file and the owner's
// files:
//
//	<prefix><16 hex digits>/lock
//	<prefix><16 hex digits>/work/
//
// Only the holder of the lock makes or removes work. The system drops a lock
// when its process ends, so liveness needs no process ids and no clock.
//
// A directory cannot be made and locked in one step, so a sweep may take one
// that is a moment old. It is still empty then, and its maker starts again
// under another name.
package lockdir

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

const (
	lockName  = "lock"
	workName  = "work"
	trashName = "trash"
	idDigits  = 16

	// maxTries bounds the loops that repeat after losing a race.
	maxTries = 100
)

// errTaken means that another holder has the directory, or has removed it.
var errTaken = errors.New("taken by another process")

// A Dir is a directory that no sweep touches until it is released or its
// process ends.
type Dir struct {
	root string
	lock *flock.Flock
}

// Create makes a locked directory in parent, with a name that starts with
// prefix. On a file system without locks it works, but is never swept.
func Create(parent, prefix string) (*Dir, error) {
	for range maxTries {
		d := at(filepath.Join(parent, fmt.Sprintf("%s%0*x", prefix, idDigits, rand.Uint64())))
		if err := os.Mkdir(d.root, 0o700); err != nil {
			return nil, err
		}
		err := d.acquire()
		if errors.Is(err, errTaken) {
			continue
		}
		// The lock file must open, but the file system may refuse to lock it.
		if _, unopened := errors.AsType[*fs.PathError](err); !unopened {
			err = os.Mkdir(d.Path(), 0o700)
		}
		if err != nil {
			_ = d.Remove()
			return nil, err
		}
		return d, nil
	}
	return nil, fmt.Errorf("lock a directory in %s: %w", parent, errTaken)
}

// Sweep removes this user's directories that Create made in parent with prefix
// and that nobody holds. It follows no symbolic links. What it cannot remove
// is left for the next sweep.
//
// If salvage is not nil, it is first called, under the lock, with the Path of
// each. An error from it keeps that directory.
func Sweep(parent, prefix string, salvage func(path string) error) {
	f, err := os.Open(parent)
	if err != nil {
		return
	}
	names, _ := f.Readdirnames(-1)
	_ = f.Close()
	for _, name := range names {
		id, ok := strings.CutPrefix(name, prefix)
		if !ok || len(id) != idDigits || strings.Trim(id, "0123456789abcdef") != "" {
			continue
		}
		d := at(filepath.Join(parent, name))
		if info, err := os.Lstat(d.root); err != nil || !Private(info) || d.acquire() != nil {
			continue
		}
		if salvage != nil && salvage(d.Path()) != nil {
			d.Release()
			continue
		}
		_ = d.Remove()
	}
}

// Private reports whether info, from [os.Lstat], describes a directory that
// belongs to this user and that no other user can write.
func Private(info fs.FileInfo) bool { return info.IsDir() && private(info) }

func at(root string) *Dir {
	// Network file systems grant an exclusive lock only on a file open for writing.
	return &Dir{root, flock.New(filepath.Join(root, lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
}

// acquire takes the lock without waiting.
func (d *Dir) acquire() error {
	locked, err := d.lock.TryLock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !locked {
		return errTaken
	}
	// A lock on a file that its last holder has since unlinked excludes nobody.
	held, heldErr := d.lock.Stat()
	named, namedErr := os.Lstat(d.lock.Path())
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		d.Release()
		return errTaken
	}
	return nil
}

// Path returns the directory for the owner's files.
func (d *Dir) Path() string { return filepath.Join(d.root, workName) }

// Release gives up the lock and leaves the files to a later sweep.
func (d *Dir) Release() { _ = d.lock.Unlock() }

// Remove deletes the directory and gives up the lock. Other goroutines and
// processes may still be creating files under Path: they get an error.
func (d *Dir) Remove() error {
	if err := d.removeWork(); err != nil {
		d.Release()
		return err
	}
	// The lock file goes while it is held, or it might be the next holder's.
	// Windows removes no open file, which gives the same guarantee.
	if runtime.GOOS == "windows" {
		d.Release()
	}
	_ = os.Remove(d.lock.Path())
	d.Release()
	// This fails if someone has made a new lock file. The directory is then theirs.
	_ = os.Remove(d.root)
	return nil
}

func (d *Dir) removeWork() (err error) {
	// The rename cuts off every path at once, so nobody can use a tree that is
	// half removed. Only a call already in the kernel can still add a file.
	trash := filepath.Join(d.root, trashName)
	_ = os.Rename(d.Path(), trash)
	for range maxTries {
		err = errors.Join(os.RemoveAll(trash), os.RemoveAll(d.Path()))
		if !errors.Is(err, fs.ErrExist) { // "directory not empty"
			break
		}
	}
	return err
}
