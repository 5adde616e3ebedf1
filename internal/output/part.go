package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// writeBackBytes is how much is written between requests to start write-back.
const writeBackBytes = 2 << 20

// diskFiles are the files of an attempt, which lie side by side in the staging directory.
type diskFiles struct {
	staging Staging
	id      string
	files   []*diskFile
	names   []string // within the output
}

func (d *diskFiles) create(name string) (io.WriteCloser, error) {
	file, err := d.staging.createOnDisk(stagedName(d.id, len(d.files)), name)
	if err != nil {
		return nil, err
	}
	d.files, d.names = append(d.files, file), append(d.names, name)
	return file, nil
}

func (d *diskFiles) finish() (receipt string, err error) {
	for _, file := range d.files {
		if err := file.Close(); err != nil {
			return "", err
		}
	}
	return strings.Join(append([]string{d.id}, d.names...), receiptSeparator), nil
}

func (d *diskFiles) discard() {
	for _, file := range d.files {
		file.Discard()
	}
}

// A receipt is the attempt's id and then the names of its files.
const receiptSeparator = "\x00"

// A winner is a file of an accepted attempt.
type winner struct {
	staged, name string
	named        bool // by the job
}

// winners reads a receipt for each part.
func (s Staging) winners(receipts []string) ([]winner, error) {
	if len(receipts) != s.Parts {
		return nil, fmt.Errorf("%d receipts for %d parts", len(receipts), s.Parts)
	}
	var files []winner
	var common string
	for part, receipt := range receipts {
		fields := strings.Split(receipt, receiptSeparator)
		id := fields[0]
		if !strings.HasPrefix(id, attemptPrefix(part)) || id != filepath.Base(id) {
			return nil, fmt.Errorf("%q is not a receipt for part %d", receipt, part)
		}
		for i, name := range fields[1:] {
			name, named := strings.CutPrefix(name, namedMark)
			suffix, err := checkName(name)
			if named {
				suffix, err = namedMark, checkOwnName(name)
			}
			if err != nil {
				return nil, err
			}
			if len(files) > 0 && suffix != common {
				return nil, fmt.Errorf("%s and %s differ in their suffix", files[0].name, name)
			}
			files, common = append(files, winner{stagedName(id, i), name, named}), suffix
		}
	}
	return files, nil
}

func attemptPrefix(part int) string { return "attempt-" + strconv.Itoa(part) + "-" }

func stagedName(id string, file int) string { return id + "-" + strconv.Itoa(file) }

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
