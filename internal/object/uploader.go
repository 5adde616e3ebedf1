package object

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	partsAtOnce = 4
	// Parts keep their size up to evenParts, and then double every thousand, so that the
	// 10,000 that an object may have come to 4 TiB.
	partBytes = 8 << 20
	evenParts = 2000
	maxParts  = 10_000
	// abortPatience bounds the clearing up after work that was cancelled.
	abortPatience = 10 * time.Second
	startGrace    = time.Second
)

// An Uploader sends the parts of any number of objects, a few at a time, and completes none.
// A part waits in a temporary file, so that memory does not grow with the objects that are open.
// It is for one goroutine, which must call Finish or Discard.
type Uploader struct {
	store   Store
	ctx     context.Context
	cancel  context.CancelFunc
	group   *errgroup.Group
	writers []*Writer
}

// NewUploader makes no request yet.
func NewUploader(ctx context.Context, store Store) *Uploader {
	u := &Uploader{store: store}
	ctx, u.cancel = context.WithCancel(ctx)
	u.group, u.ctx = errgroup.WithContext(ctx)
	u.group.SetLimit(partsAtOnce)
	return u
}

// A Writer is one object of an Uploader.
type Writer struct {
	uploader *Uploader
	path     string
	size     int64
	part     *os.File // nil between parts
	filled   int64
	tags     []*string
	closed   bool
	err      error

	start    sync.Once
	id       string
	startErr error
}

// Create adds an object.
func (u *Uploader) Create(path string) *Writer {
	w := &Writer{uploader: u, path: path}
	u.writers = append(u.writers, w)
	return w
}

// Write may fail for an earlier part of any of the Uploader's objects.
func (w *Writer) Write(b []byte) (n int, err error) {
	if w.closed {
		return 0, fs.ErrClosed
	}
	for n < len(b) && w.usable() {
		room := partBytes<<(max(len(w.tags)-evenParts+1000, 0)/1000) - w.filled
		written, err := w.part.Write(b[n:][:min(int64(len(b)-n), room)])
		n, w.filled = n+written, w.filled+int64(written)
		if err != nil {
			w.err = w.wrap(err)
		} else if int64(written) == room {
			w.send()
		}
	}
	return n, w.err
}

// usable readies a part for writing.
func (w *Writer) usable() bool {
	switch {
	case w.err != nil:
	case w.uploader.ctx.Err() != nil:
		w.err = context.Cause(w.uploader.ctx)
	case len(w.tags) == maxParts:
		w.err = w.wrap(fmt.Errorf("the file is larger than the limit of %d parts, which is 4 TiB", maxParts))
	case w.part == nil:
		if w.part, w.err = os.CreateTemp("", "brasa-upload-"); w.err != nil {
			w.err = w.wrap(w.err)
		} else {
			_ = os.Remove(w.part.Name()) // so that a kill leaves nothing; on Windows, dispose does it
		}
	}
	return w.err == nil
}

func dispose(part *os.File) {
	_ = part.Close()
	_ = os.Remove(part.Name())
}

// send waits until the part can start on its way.
func (w *Writer) send() {
	u, part, body := w.uploader, w.part, io.NewSectionReader(w.part, 0, w.filled)
	index, tag := len(w.tags), new(string)
	w.tags, w.size, w.part, w.filled = append(w.tags, tag), w.size+w.filled, nil, 0
	u.group.Go(func() (err error) {
		defer dispose(part)
		w.start.Do(func() { w.id, w.startErr = u.start(w.path) })
		if err = w.startErr; err == nil {
			*tag, err = u.store.PutPart(u.ctx, w.path, w.id, index, body)
		}
		return w.wrap(err)
	})
}

// start lets a request that is under way end even if the work is cancelled, since an upload
// whose id is not learned cannot be aborted.
func (u *Uploader) start(path string) (id string, err error) {
	if u.ctx.Err() != nil {
		return "", context.Cause(u.ctx)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(u.ctx))
	defer cancel()
	defer context.AfterFunc(u.ctx, func() { time.AfterFunc(startGrace, cancel) })()
	return u.store.StartUpload(ctx, path)
}

// Close sends the last part, and does not wait for it. It may be called again.
func (w *Writer) Close() error {
	if !w.closed && (w.part != nil || len(w.tags) == 0) && w.usable() {
		w.send()
	}
	w.closed = true
	return w.err
}

func (w *Writer) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "upload", Path: w.path, Err: err}
}

// Finish closes the objects and returns their uploads, in order, once all parts have arrived.
// If it fails, it discards them.
func (u *Uploader) Finish() ([]Upload, error) {
	defer u.Discard()
	for _, w := range u.writers {
		if err := w.Close(); err != nil {
			return nil, err
		}
	}
	if err := u.group.Wait(); err != nil {
		return nil, err
	}
	uploads := make([]Upload, len(u.writers))
	for i, w := range u.writers {
		uploads[i] = Upload{Path: w.path, ID: w.id, Size: w.size}
		for _, tag := range w.tags {
			uploads[i].Parts = append(uploads[i].Parts, *tag)
		}
	}
	u.writers = nil
	return uploads, nil
}

// Discard aborts the uploads, as far as the store can be reached. It does nothing after Finish.
func (u *Uploader) Discard() {
	u.cancel()
	_ = u.group.Wait()
	var open Contents
	for _, w := range u.writers {
		if w.closed = true; w.part != nil {
			dispose(w.part)
		}
		if w.id != "" {
			open.Uploads = append(open.Uploads, Upload{Path: w.path, ID: w.id})
		}
	}
	u.writers = nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortPatience)
	defer cancel()
	_ = open.Remove(ctx, u.store) // whoever owns the prefix aborts the rest
}
