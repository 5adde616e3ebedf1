package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// The two renames that change a target. Tests replace them to take away the
// exchange, and to stop or interfere between steps.
var (
	// exchange swaps two directories in one step, or fails with
	// [errors.ErrUnsupported].
	exchange = exchangeDirs
	// move renames a directory to a name that is free or is an empty directory.
	// Otherwise it fails with [fs.ErrExist].
	move = moveDir
)

// publish renames new to the target. If another job gets in between the look
// at the target and the rename, the rename fails, and publish looks again.
func (j *Job) publish() (err error) {
	staged := filepath.Join(j.staging.Dir, newName)
	for try := range 100 {
		var found finding
		if found, err = inspect(j.target); err != nil {
			return err
		}
		if err := found.refusal(j.overwrite); err != nil {
			return err
		}
		if found.isDir() {
			copyAccess(staged, j.target, found.info)
		}
		if found.kind != outputDir {
			err = move(staged, j.target)
		} else if err = j.swap(staged); errors.Is(err, errors.ErrUnsupported) {
			err = j.replaceInTwoSteps(staged, try)
		}
		if _, refused := errors.AsType[existsError](err); refused {
			return err
		}
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if isFixedError(err) {
		return j.cannotRename(err)
	}
	return err
}

// swap exchanges staged with the output at the target.
func (j *Job) swap(staged string) error {
	if err := exchange(staged, j.target); err != nil {
		return err
	}
	if err := checkDisposable(staged); err != nil {
		return errors.Join(err, exchange(staged, j.target))
	}
	return nil
}

// replaceInTwoSteps moves the output at the target to old, and staged to the
// target. If it fails or dies in between, salvage puts the former back.
func (j *Job) replaceInTwoSteps(staged string, try int) error {
	old := filepath.Join(j.staging.Dir, oldName)
	// What an earlier try moved aside has been superseded by another job's output.
	if err := os.Rename(old, old+strconv.Itoa(try)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Mkdir(old, 0o700); err != nil {
		return err
	}
	if err := syncDir(j.staging.Dir); err != nil {
		return err
	}
	aside := filepath.Join(old, filepath.Base(j.target))
	if err := move(j.target, aside); err != nil {
		return err
	}
	if err := checkDisposable(aside); err != nil {
		return err
	}
	return move(staged, j.target)
}

// checkDisposable fails unless path is output, an empty directory or nothing.
// A directory is checked after it has left the target as well as before,
// because only then can nobody add to it by name.
func checkDisposable(path string) error {
	found, err := inspect(path)
	if err != nil {
		return err
	}
	return found.refusal(true)
}

// salvage makes the staging directory of a job that wrote in parent safe to
// remove, wherever that job stopped, or fails if it must be kept.
func salvage(staging, parent string) error {
	staged := filepath.Join(staging, newName)
	if _, err := os.Lstat(staged); errors.Is(err, fs.ErrNotExist) {
		return nil // not gathered yet, or published
	}
	if err := checkDisposable(staged); err != nil {
		return kept(staged, err)
	}
	old := filepath.Join(staging, oldName)
	entries, err := os.ReadDir(old)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		aside := filepath.Join(old, e.Name())
		if err := restore(aside, filepath.Join(parent, e.Name())); err != nil {
			return kept(aside, err)
		}
	}
	return nil
}

// restore puts a directory back at target, unless newer output is there.
func restore(aside, target string) error {
	err := move(aside, target)
	if err == nil {
		return syncDir(filepath.Dir(target))
	}
	if found, _ := inspect(target); found.kind == outputDir {
		return checkDisposable(aside)
	}
	return err
}

func kept(path string, err error) error {
	return fmt.Errorf("the earlier contents are kept in %s: %w", path, err)
}
