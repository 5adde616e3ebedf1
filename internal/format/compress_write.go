package format

import (
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// compressors are pooled by the extension of their files, because each takes megabytes.
var compressors = map[string]*sync.Pool{
	".gz": {New: func() any { return gzip.NewWriter(nil) }},
	".zst": {New: func() any {
		// The options are constant and valid.
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		return w
	}},
}

// Compress returns a writer that compresses as the file's name calls for, if at all.
// Closing it, once, closes the file.
func Compress(file io.WriteCloser, name string) io.WriteCloser {
	pool := compressors[strings.ToLower(path.Ext(name))]
	if pool == nil {
		return file
	}
	c := pool.Get().(compressor)
	c.Reset(file)
	return compressedFile{c, file, pool}
}

type compressedFile struct {
	compressor
	file io.Closer
	pool *sync.Pool
}

func (c compressedFile) Close() error {
	if err := c.compressor.Close(); err != nil {
		return err
	}
	c.Reset(nil)
	c.pool.Put(c.compressor)
	return c.file.Close()
}
