package format

import (
	"context"
	"io"
	"os"
)

// A Handle reads a file. It is safe for concurrent use.
type Handle interface {
	io.ReaderAt
	io.Closer
	// Expect says that the bytes in [start, end) will be read, in order, so that a remote
	// file can fetch them ahead. Several ranges may be expected at once.
	Expect(start, end int64)
	// Unchanged fails with [ErrChanged], naming the file, if it is not as it was planned.
	// What was read counts only if Unchanged succeeds afterwards.
	Unchanged() error
}

// Open opens the file as it was planned. Its error names the file.
func (f *File) Open(_ context.Context) (Handle, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, inputError(f.Path, err)
	}
	h := diskFile{file, f}
	if err := h.Unchanged(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return h, nil
}

type diskFile struct {
	*os.File
	planned *File
}

func (diskFile) Expect(_, _ int64) {}

func (h diskFile) Unchanged() error {
	info, err := h.Stat()
	if err == nil && (info.Size() != h.planned.Size || info.ModTime().UnixNano() != h.planned.ModTime) {
		err = ErrChanged
	}
	if err != nil {
		return inputError(h.planned.Path, err)
	}
	return nil
}
