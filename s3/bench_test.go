//go:build unix

package s3_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/s3"
)

// BenchmarkText writes and reads 256 MiB of lines on disk, on the server, and on the server
// with 30 ms before each request.
func BenchmarkText(b *testing.B) {
	const lines, width = 2 << 20, 128
	check := func(b *testing.B, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s := newSite(b)
	s.inject(after(func() { time.Sleep(30 * time.Millisecond) }))
	e, err := brasa.Open(s.ctx)
	check(b, err)
	defer e.Close()
	line := strings.Repeat("x", width-1)
	for _, place := range []string{"disk", "s3", "s3-30ms"} {
		b.Run(place, func(b *testing.B) {
			dir := s.path(place)
			switch place {
			case "disk":
				dir = filepath.Join(b.TempDir(), "out")
			case "s3":
				b.Setenv("AWS_ENDPOINT_URL_S3", s.endpoint)
				defer func(store object.Store) { object.S3 = store }(object.S3)
				object.S3 = s3.NewStore()
			}
			b.Run("write", func(b *testing.B) {
				for b.SetBytes(lines * width); b.Loop(); {
					check(b, e.Range(lines, 4).Map(func(int) string { return line }).WriteText(s.ctx, dir, brasa.Overwrite()))
				}
			})
			b.Run("read", func(b *testing.B) {
				for b.SetBytes(lines * width); b.Loop(); {
					n, err := e.Text(dir).Count(s.ctx)
					if check(b, err); n != lines {
						b.Fatal(n, "lines")
					}
				}
			})
		})
	}
}
