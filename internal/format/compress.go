package format

import (
	"bufio"
	"compress/bzip2"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// decompressor returns the decoder that the file's name calls for, or nil. Each reads
// concatenated members, and reports a truncated one as an error other than io.EOF.
func (f *File) decompressor() func(*bufio.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(filepath.Ext(f.Path)) {
	case ".gz":
		return func(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case ".bz2":
		return func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	case ".zst":
		return func(r *bufio.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		}
	}
	return nil
}

func (f *File) compressed() bool { return f.decompressor() != nil }
