package format

import (
	"context"
	"io"
	"iter"
	"os"

	"github.com/brasa-engine/brasa/internal/object"
)

// ErrChanged is the error of reading a file whose size, time or version is not what [Plan] found.
var ErrChanged = object.ErrChanged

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
func (f *File) Open(ctx context.Context) (Handle, error) {
	if object.IsPath(f.Path) {
		store, err := object.For(f.Path)
		if err != nil {
			return nil, err
		}
		return objectFile{object.NewReader(ctx, store, object.Info{Path: f.Path, Size: f.Size, Version: f.Version}), f.Path}, nil
	}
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

// piecesAhead is how many pieces of objects are on their way, besides the one being read.
const piecesAhead = 8

type openPiece struct {
	piece Piece
	file  Handle
}

// open returns the file of p, which expects p to be read.
func (c *Cursor) open(p Piece) (Handle, error) {
	if early := c.early; early.file != nil && early.piece == p {
		c.early = openPiece{}
		return early.file, nil
	}
	file, err := p.File.Open(c.context())
	if err == nil {
		file.Expect(max(p.Start-1, 0), p.End+overshoot)
	}
	return file, err
}

// Ahead yields pieces to be read with c. It opens those of objects before their turn, so that
// many small ones do not each wait for a round trip.
func Ahead(c *Cursor, pieces []Piece) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		opened := map[int]Handle{}
		defer func() {
			c.early = openPiece{}
			for _, file := range opened {
				_ = file.Close()
			}
		}()
		for i, piece := range pieces {
			c.early = openPiece{}
			for next := i; next <= min(i+piecesAhead, len(pieces)-1); next++ {
				if opened[next] == nil && object.IsPath(pieces[next].File.Path) {
					if file, err := c.open(pieces[next]); err == nil { // or else it fails in its turn
						opened[next] = file
					}
				}
			}
			if c.early = (openPiece{piece, opened[i]}); !yield(piece) {
				return
			}
			if file := opened[i]; file != nil {
				_ = file.Close() // an object may be closed twice
				delete(opened, i)
			}
		}
	}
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

type objectFile struct {
	*object.Reader
	path string
}

// Unchanged needs no request, since each read was of the planned version. It also tells of any
// other failure to read, which a decoder may have taken for damage.
func (h objectFile) Unchanged() error {
	if err := h.Err(); err != nil {
		return inputError(h.path, err)
	}
	return nil
}
