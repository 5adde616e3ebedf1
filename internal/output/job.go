// Package output writes a directory of part-00000, part-00001, ... and
// _SUCCESS that is synced and appears whole or not at all. A [BucketJob] does the
// same in an object store.
//
// On disk, a job works in a hidden, locked sibling of its target, which holds
//
//	attempt-3-0-<id>-0 the files of each attempt at a part
//	new/               the winners, gathered by Commit and renamed to the target
//	old/<target name>  the previous output, where two directories cannot be exchanged
//
// What must hold:
//   - The target changes only by the rename of a whole directory, so a job may
//     read the output that it replaces.
//   - Nothing is deleted but staging and directories that hold only output.
//   - Attempts never make directories and never learn a published name, so one
//     that outlives its job can change nothing.
//   - Staging is removed only after [salvage], by its job or by a later one.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/brasa-engine/brasa/internal/scratch/lockdir"
)

const (
	stagingPrefix = ".brasa-staging-"
	newName       = "new"
	oldName       = "old"
	successName   = "_SUCCESS"
)

// A Job is one write of an output directory. It is safe for concurrent use.
type Job struct {
	staging   Staging
	target    string // absolute and free of symbolic links
	anchor    string // the closest ancestor of target that Begin did not make
	overwrite bool

	mu  sync.Mutex
	dir *lockdir.Dir // nil once the job has ended
}

// Begin starts to write the given number of parts to dir, making any missing
// parents. It refuses a target that Commit could not replace: without
// overwrite, anything but an empty directory; with it, anything but that or
// earlier output. Such an error matches [fs.ErrExist].
//
// Begin also clears up after killed jobs that wrote beside dir.
func Begin(dir string, parts int, overwrite bool) (*Job, error) {
	j := &Job{staging: Staging{Target: dir, Parts: parts}, overwrite: overwrite}
	if err := j.begin(); err != nil {
		return nil, j.wrap(err)
	}
	return j, nil
}

// Check refuses what Begin would refuse about the target itself, and makes nothing.
func Check(dir string, overwrite bool) error {
	j := &Job{staging: Staging{Target: dir}, overwrite: overwrite}
	_, err := j.check()
	return j.wrap(err)
}

func (j *Job) check() (found finding, err error) {
	if j.staging.Target == "" {
		return found, errors.New("the name of the directory is empty")
	}
	if j.target, err = resolve(j.staging.Target); err != nil {
		return found, err
	}
	parent := filepath.Dir(j.target)
	lockdir.Sweep(parent, stagingPrefix, func(staged string) error { return salvage(staged, parent) })

	if found, err = inspect(j.target); err != nil {
		return found, err
	}
	if found.isDir() {
		if reason := whyFixed(j.target, found.info); reason != "" {
			return found, j.cannotRename(errors.New(reason))
		}
	}
	return found, found.refusal(j.overwrite)
}

func (j *Job) begin() error {
	if j.staging.Parts < 0 {
		return fmt.Errorf("cannot have %d parts", j.staging.Parts)
	}
	found, err := j.check()
	if err != nil {
		return err
	}
	parent := filepath.Dir(j.target)
	if j.anchor, err = makeParents(parent); err != nil {
		return err
	}
	if j.dir, err = lockdir.Create(parent, stagingPrefix); err != nil {
		err = fmt.Errorf("cannot write in %s: %w", parent, cause(err))
		if found.isDir() {
			return j.cannotRename(err)
		}
		return err
	}
	j.staging.Dir = j.dir.Path()
	if found.isDir() {
		// Parts then get the group and access list that the target would give them.
		copyAccess(j.staging.Dir, j.target, found.info)
	}
	return nil
}

// Staging returns what a task needs to write a part.
func (j *Job) Staging() Staging { return j.staging }

// Commit publishes the attempts that receipts name, one for each part, in
// order. It ends the job whether or not it succeeds.
func (j *Job) Commit(receipts []string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.dir == nil {
		return j.wrap(errEnded)
	}
	err := j.commit(receipts)
	// Staging that cannot be removed does not undo a commit; a later job sweeps it.
	if endErr := j.end(); err != nil {
		return j.wrap(errors.Join(err, endErr))
	}
	return nil
}

func (j *Job) commit(receipts []string) error {
	if err := j.gather(receipts); err != nil {
		return err
	}
	if err := j.publish(); err != nil {
		return err
	}
	for dir := filepath.Dir(j.target); ; dir = filepath.Dir(dir) {
		if err := syncDir(dir); err != nil || dir == j.anchor {
			return err
		}
	}
}

// gather builds the complete, synced output in new.
func (j *Job) gather(receipts []string) error {
	s := j.staging
	files, err := s.winners(receipts)
	if err != nil {
		return err
	}
	dir := filepath.Join(s.Dir, newName)
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	// The marker comes first, so that salvage knows new for output at every step.
	marker, err := os.Create(filepath.Join(dir, successName))
	if err != nil {
		return err
	}
	defer marker.Close()
	if _, err := marker.WriteString(listOf(files)); err != nil {
		return err
	}
	dirs := map[string]bool{dir: true}
	for _, f := range files {
		to := filepath.Join(dir, filepath.FromSlash(f.name))
		if sub := filepath.Dir(to); !dirs[sub] {
			if err := os.MkdirAll(sub, 0o777); err != nil {
				return fmt.Errorf("cannot make %s: %w", path.Dir(f.name), cause(err))
			}
			for ; !dirs[sub]; sub = filepath.Dir(sub) {
				dirs[sub] = true
			}
		}
		if _, err := os.Lstat(to); err == nil { // some file systems ignore case
			return errTwice(f.name)
		}
		if err := os.Rename(filepath.Join(s.Dir, f.staged), to); err != nil {
			return err
		}
	}
	if err := marker.Sync(); err != nil {
		return err
	}
	for sub := range dirs {
		if err := syncDir(sub); err != nil {
			return err
		}
	}
	return nil
}

// Abort ends the job and leaves the target as it was. It does nothing if the
// job has ended.
func (j *Job) Abort() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.dir == nil {
		return nil
	}
	return j.wrap(j.end())
}

func (j *Job) end() error {
	dir := j.dir
	j.dir = nil
	if err := salvage(dir.Path(), filepath.Dir(j.target)); err != nil {
		dir.Release()
		return err
	}
	return dir.Remove()
}

var errEnded = errors.New("the job has ended")

func (j *Job) wrap(err error) error { return j.staging.wrap(err) }

func (j *Job) cannotRename(reason error) error {
	return fmt.Errorf("%w, so it cannot be replaced in one step; name a subdirectory, such as %s",
		reason, filepath.Join(j.staging.Target, "result"))
}

// cause drops a staging path, which means nothing to the user, from err.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
