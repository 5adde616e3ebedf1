package output

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"

	"github.com/brasa-engine/brasa/internal/object"
)

// Staging says where a job's tasks write. It is plain data, valid in any
// process of the same user that sees the same file system or store.
type Staging struct {
	Dir    string // absolute; holds the attempts
	Target string // as the user named it, for messages
	Parts  int
	Job    string // the id of a [BucketJob]
}

func (s Staging) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", s.Target, err)
}

// An Attempt is one try at the files of one part, for use by one goroutine.
type Attempt struct {
	staging Staging
	part    int
	files   stagedFiles
	counts  map[string]int // files so far, by subdirectory
	ended   bool
}

// stagedFiles are the files of an attempt, on disk or in a bucket.
type stagedFiles interface {
	create(name string) (io.WriteCloser, error)
	finish() (receipt string, err error)
	discard()
}

// Attempt starts an attempt at a part. Each call gets files of its own, even if it repeats
// an attempt number.
func (s Staging) Attempt(ctx context.Context, part, attempt int) (*Attempt, error) {
	if part < 0 || part >= s.Parts {
		return nil, fmt.Errorf("output %s: no part %d among %d", s.Target, part, s.Parts)
	}
	a := &Attempt{staging: s, part: part, counts: map[string]int{}}
	if s.Job == "" {
		a.files = &diskFiles{staging: s, id: fmt.Sprintf("%s%d-%x", attemptPrefix(part), attempt, rand.Uint64())}
		return a, nil
	}
	store, err := object.For(s.Dir)
	if err != nil {
		return nil, err
	}
	a.files = bucketFiles{s, part, object.NewUploader(ctx, store)}
	return a, nil
}

// Create adds a file. subdir is empty, or key=value names joined by slashes. suffix is up
// to two extensions, such as ".csv.gz", and the same throughout a job. The file has no
// buffer, so callers should write large blocks. Closing it frees what it holds.
func (a *Attempt) Create(subdir, suffix string) (io.WriteCloser, error) {
	if a.ended {
		return nil, a.staging.wrap(fs.ErrClosed)
	}
	name := a.staging.fileName(a.part, a.counts[subdir], suffix)
	if subdir != "" {
		name = subdir + "/" + name
	}
	if _, err := checkName(name); err != nil {
		return nil, a.staging.wrap(err)
	}
	a.counts[subdir]++
	return a.files.create(name)
}

// Finish closes the files that are still open, and returns the receipt that names them all
// to Commit. It fails if any Write or Close did.
func (a *Attempt) Finish() (receipt string, err error) {
	if a.ended {
		return "", a.staging.wrap(fs.ErrClosed)
	}
	if receipt, err = a.files.finish(); err != nil {
		a.files.discard()
	}
	a.ended = true
	return receipt, err
}

// Discard removes the attempt's files. It does nothing after Finish.
func (a *Attempt) Discard() {
	if !a.ended {
		a.ended = true
		a.files.discard()
	}
}
