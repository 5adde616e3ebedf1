package blockfile

import (
	"context"
	"errors"
	"io/fs"

	"github.com/brasa-engine/brasa/internal/object"
)

// runsAhead is how many runs of adjacent blocks a Section of an object has on their way.
const runsAhead = 8

// CreateAt is [Create] for a path that may be in an object store.
func CreateAt(ctx context.Context, path string, parts int) (*Writer, error) {
	if !object.IsPath(path) {
		return Create(path, parts)
	}
	store, err := object.For(path)
	if err != nil {
		return nil, err
	}
	uploader := object.NewUploader(ctx, store)
	return newWriter(path, &upload{uploader.Create(path), ctx, store, uploader}, parts), nil
}

type upload struct {
	*object.Writer
	ctx      context.Context
	store    object.Store
	uploader *object.Uploader
}

func (u *upload) finish(bool) error {
	uploads, err := u.uploader.Finish()
	if err != nil {
		return err
	}
	if err := u.store.CompleteUpload(u.ctx, uploads[0]); err != nil {
		return &fs.PathError{Op: "upload", Path: uploads[0].Path, Err: err}
	}
	return nil
}

func (u *upload) discard() { u.uploader.Discard() }

// OpenAt is [Open] for a path that may be in an object store.
func OpenAt(ctx context.Context, path string, first, end int) (*Section, error) {
	if !object.IsPath(path) {
		return Open(path, first, end)
	}
	store, err := object.For(path)
	if err != nil {
		return nil, err
	}
	info, err := store.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(path, "no such object")
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	reader := object.NewReader(ctx, store, info)
	reader.Expect(max(info.Size-objectTail, 0), info.Size)
	s, err := newSection(path, reader, info.Size, objectTail, first, end)
	if err != nil {
		return nil, err
	}
	s.ahead = &lookahead{reader: reader, entries: s.entries[:len(s.entries)-1]}
	s.ahead.reach(-1)
	return s, nil
}

// objectTail is larger than tailSize, since a request costs more than its bytes.
const objectTail = 64 << 10

// A lookahead tells an object's reader which blocks come next.
type lookahead struct {
	reader  *object.Reader
	entries []entry // not yet expected
	starts  []int64 // of the runs that are expected and not yet begun
}

// reach notes that the block at offset is begun.
func (l *lookahead) reach(offset int64) {
	if len(l.starts) > 0 && l.starts[0] == offset {
		l.starts = l.starts[1:]
	}
	for len(l.starts) < runsAhead && len(l.entries) > 0 {
		start, end := l.entries[0].offset, l.entries[0].offset
		for len(l.entries) > 0 && l.entries[0].offset == end {
			end, l.entries = end+l.entries[0].length, l.entries[1:]
		}
		l.reader.Expect(start, end)
		l.starts = append(l.starts, start)
	}
}
