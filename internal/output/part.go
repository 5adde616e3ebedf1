package output

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	partPrefix = "part-"
	partDigits = 5 // at least

	// writeBackBytes is how much is written between requests to start write-back.
	writeBackBytes = 2 << 20
)

// Staging says where a job's tasks write. It is plain data, valid in any
// process of the same user that sees the same file system.
type Staging struct {
	Dir    string // absolute; holds the attempts
	Target string // as the user named it, for messages
	Parts  int
}

// A Part is one attempt at one file of the output, for use by one goroutine.
type Part struct {
	file    *os.File // nil once finished or discarded
	name    string   // the name it will have, for messages
	err     error    // the first failure; a part with a gap must not finish
	written int64
	flushed int64 // write-back has been started up to here
}

// Create starts an attempt at a part. Each call gets a file of its own, even
// if it repeats an attempt number. It fails once the job has ended.
func (s Staging) Create(part, attempt int) (*Part, error) {
	if part < 0 || part >= s.Parts {
		return nil, fmt.Errorf("output %s: no part %d among %d", s.Target, part, s.Parts)
	}
	p := &Part{name: filepath.Join(s.Target, s.partName(part))}
	name := fmt.Sprintf("%s%d-%x", attemptPrefix(part), attempt, rand.Uint64())
	file, err := os.OpenFile(filepath.Join(s.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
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
func (p *Part) Write(b []byte) (int, error) {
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

// Finish syncs and closes the file, and returns the receipt that names it to
// [Job.Commit]. It fails if any Write did.
func (p *Part) Finish() (receipt string, err error) {
	defer p.Discard()
	if err := p.usable("sync"); err != nil {
		return "", err
	}
	if err := p.file.Sync(); err != nil {
		return "", p.fail("sync", err)
	}
	if err := p.file.Close(); err != nil {
		return "", p.fail("close", err)
	}
	receipt = filepath.Base(p.file.Name())
	p.file = nil
	return receipt, nil
}

// Discard removes the attempt. It does nothing after Finish.
func (p *Part) Discard() {
	if p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
		p.file = nil
	}
}

func (p *Part) usable(op string) error {
	if p.err == nil && p.file == nil {
		return p.fail(op, fs.ErrClosed)
	}
	return p.err
}

func (p *Part) fail(op string, err error) error {
	p.err = &fs.PathError{Op: op, Path: p.name, Err: cause(err)}
	return p.err
}

// partName pads all of a job's names to one width, so they sort in part order.
func (s Staging) partName(part int) string {
	return fmt.Sprintf("%s%0*d", partPrefix, max(partDigits, len(strconv.Itoa(s.Parts-1))), part)
}

func isPartName(name string) bool {
	digits, ok := strings.CutPrefix(name, partPrefix)
	return ok && len(digits) >= partDigits && strings.Trim(digits, "0123456789") == ""
}

func attemptPrefix(part int) string { return "attempt-" + strconv.Itoa(part) + "-" }

func isAttemptName(name string, part int) bool {
	return strings.HasPrefix(name, attemptPrefix(part)) && name == filepath.Base(name)
}
