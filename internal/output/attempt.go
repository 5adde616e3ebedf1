package output

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
)

// Staging says where a job's tasks write. It is plain data, valid in any
// process of the same user that sees the same file system.
type Staging struct {
	Dir    string // absolute; holds the attempts
	Target string // as the user named it, for messages
	Parts  int
}

// An Attempt is one try at the files of one part, for use by one goroutine.
type Attempt struct {
	ctx     context.Context
	staging Staging
	part    int
	id      string
	files   []stagedFile
	names   []string       // of files, within the output
	counts  map[string]int // files so far, by subdirectory
	ended   bool
}

// A stagedFile may be closed twice, and discarded after that.
type stagedFile interface {
	io.WriteCloser
	Discard()
}

// Attempt starts an attempt at a part. Each call gets files of its own, even if it repeats
// an attempt number.
func (s Staging) Attempt(ctx context.Context, part, attempt int) (*Attempt, error) {
	if part < 0 || part >= s.Parts {
		return nil, fmt.Errorf("output %s: no part %d among %d", s.Target, part, s.Parts)
	}
	id := fmt.Sprintf("%s%d-%x", attemptPrefix(part), attempt, rand.Uint64())
	return &Attempt{ctx: ctx, staging: s, part: part, id: id, counts: map[string]int{}}, nil
}

// Create adds a file. subdir is empty, or key=value names joined by slashes. suffix is up
// to two extensions, such as ".csv.gz", and the same throughout a job. The file may have no
// buffer, so callers should write large blocks. Closing it frees what it holds.
func (a *Attempt) Create(subdir, suffix string) (io.WriteCloser, error) {
	name := a.staging.fileName(a.part, a.counts[subdir], suffix)
	if subdir != "" {
		name = subdir + "/" + name
	}
	_, err := checkName(name)
	if a.ended {
		err = fs.ErrClosed
	}
	if err != nil {
		return nil, fmt.Errorf("output %s: %w", a.staging.Target, err)
	}
	file, err := a.staging.createOnDisk(stagedName(a.id, len(a.files)), name)
	if err != nil {
		return nil, err
	}
	a.counts[subdir]++
	a.files, a.names = append(a.files, file), append(a.names, name)
	return file, nil
}

// Finish closes the files that are still open, and returns the receipt that names them all
// to Commit. It fails if any Write or Close did.
func (a *Attempt) Finish() (receipt string, err error) {
	if a.ended {
		return "", fmt.Errorf("output %s: %w", a.staging.Target, fs.ErrClosed)
	}
	defer a.Discard()
	for _, file := range a.files {
		if err := file.Close(); err != nil {
			return "", err
		}
	}
	a.files = nil
	return strings.Join(append([]string{a.id}, a.names...), receiptSeparator), nil
}

// Discard removes the attempt's files. It does nothing after Finish.
func (a *Attempt) Discard() {
	for _, file := range a.files {
		file.Discard()
	}
	a.files, a.ended = nil, true
}

// A receipt is the attempt's id and then the names of its files.
const receiptSeparator = "\x00"

// A winner is a file of an accepted attempt.
type winner struct{ staged, name string }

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
			suffix, err := checkName(name)
			if err != nil {
				return nil, err
			}
			if len(files) > 0 && suffix != common {
				return nil, fmt.Errorf("%s and %s differ in their suffix", files[0].name, name)
			}
			files, common = append(files, winner{stagedName(id, i), name}), suffix
		}
	}
	return files, nil
}

func attemptPrefix(part int) string { return "attempt-" + strconv.Itoa(part) + "-" }

func stagedName(id string, file int) string { return id + "-" + strconv.Itoa(file) }
