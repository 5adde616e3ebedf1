package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
)

// ErrStopped is what a reader returns once Cursor.Stop is set.
var ErrStopped = errors.New("reading stopped")

// Cursor links a reader to the task that runs it. Only Stop may be used from another
// goroutine.
type Cursor struct {
	At   Place       // the start of the record being emitted
	Fed  int64       // stored bytes read; a finished piece has added exactly End-Start
	Stop atomic.Bool // checked before each record

	Requests context.Context // ends the requests for a remote file; nil if nothing does
	early    openPiece       // see [Ahead]
}

func (c *Cursor) context() context.Context {
	if c.Requests == nil {
		return context.Background()
	}
	return c.Requests
}

// Place is a position in a file, counted after decompression and recoding. The zero Place is unknown.
type Place struct {
	File   *File
	Offset int64
}

// NoOffset is the offset of a place in a file that has no lines.
const NoOffset = -1

// Locate returns the file's path and the line of the place, from 1, or 0 if the file can
// no longer be read. It reads the file up to the place, so it is for errors only.
func (p Place) Locate() (path string, line int64) {
	if p.File == nil {
		return "", 0
	}
	if p.Offset == NoOffset {
		return p.File.Path, 0
	}
	counter := LineCounter{Cursor: new(Cursor)}
	defer counter.Close()
	line, _ = counter.Line(p)
	return p.File.Path, line
}

// Portable reports whether the path, size and time of its file are enough to locate p.
func (p Place) Portable() bool { return p.File.Encoding == nil && !p.File.returns.Load() }

// A BadRow is a record that a reader left out.
type BadRow struct {
	Start Place
	Text  string // as written, without its line end; valid during the call only
	Err   error
}

// Skip is given each bad row, while Cursor.At is the place of its fault. If it is nil, a bad row
// is an error.
type Skip func(BadRow)

// fault is something wrong with the input at a place. It gets its line number on the
// way out of read, so that a fault which is superseded costs no counting.
type fault struct {
	offset int64
	err    error
}

func (f *fault) Error() string { return f.err.Error() }

func (f *fault) located(file *File) error {
	path, line := Place{file, f.offset}.Locate()
	if line == 0 {
		return fmt.Errorf("%s: byte %d: %w", path, f.offset, f.err)
	}
	return fmt.Errorf("%s:%d: %w", path, line, f.err)
}

// inputError names path once, whether or not err came from the file system.
func inputError(path string, err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	return fmt.Errorf("input %s: %w", path, err)
}
