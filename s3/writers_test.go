//go:build unix

package s3_test

import (
	"path"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestNamedFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	e := s.engine()
	write := func(text string, names ...string) error {
		files := e.Slice(names, 2).MapPairs(func(name string) (string, string) { return name, text })
		return brasa.WriteFiles(s.ctx, files, s.path("out"), brasa.Overwrite())
	}
	read := func() []string {
		files, err := e.WholeFiles(s.path("out")).Map(func(name string, text []byte) string { return path.Base(name) + " " + string(text) }).Collect(s.ctx)
		s.must(err)
		return files
	}
	s.must(write("old", "a", "b/c"))
	s.wantError(write("new", "a", "a"), "two files are named")
	s.same("files", read(), []string{"a old", "c old"})
	s.must(write("new", "a"))
	s.same("files", read(), []string{"a new"})
	s.same("objects", len(s.names("out")), 2)
}
