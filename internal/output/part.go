package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// writeBackBytes is how much is written between requests to start write-back.
const writeBackBytes = 2 << 20

// A diskFile is a file of an attempt, in the staging directory.
type diskFile struct {
	path    string
	file    *os.File // nil once closed
	name    string   // the name it will have, for messages
	err     error    // the first failure; a file with a gap must not finish
	written int64
	flushed int64 // write-back has been started up to here
}

// createOnDisk fails once the job has ended.
func (s Staging) createOnDisk(staged, name string) (*diskFile, error) {
	p := &diskFile{path: filepath.Join(s.Dir, staged), name: filepath.Join(s.Target, name)}
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w, or %s is out of reach: %w", errEnded, s.Dir, cause(err))
	}
	if err != nil {
		return nil, p.fail("create", err)
	}
	p.file = file
	return p, nil
}

// Write appends b with no buffering, so callers should write large blocks.
func (p *diskFile) Write(b []byte) (int, error) {
	if err := p.usable("write"); err != nil {
		return 0, err
	}
	n, err := p.file.Write(b)
	if err != nil {
		return n, p.fail("write", err)
	}
	p.written += int64(n)
	// Whole units only: a write to a page that is on its way to the disk may wait.
	if end := p.written - p.written%writeBackBytes; end > p.flushed {
		startWriteBack(p.file, p.flushed, end-p.flushed)
		p.flushed = end
	}
	return n, nil
}

// Close syncs the file. It fails if any Write did, and may be called again.
func (p *diskFile) Close() error {
	if p.err != nil || p.file == nil {
		return p.err
	}
	if err := p.file.Sync(); err != nil {
		return p.fail("sync", err)
	}
	if err := p.file.Close(); err != nil {
		return p.fail("close", err)
	}
	p.file = nil
	return nil
}

// Discard removes the file, closed or not.
func (p *diskFile) Discard() {
	if p.file != nil {
		_ = p.file.Close()
		p.file = nil
	}
	_ = os.Remove(p.path)
}

func (p *diskFile) usable(op string) error {
	if p.err == nil && p.file == nil {
		return p.fail(op, fs.ErrClosed)
	}
	return p.err
}

func (p *diskFile) fail(op string, err error) error {
	p.err = &fs.PathError{Op: op, Path: p.name, Err: cause(err)}
	return p.err
}
