package format

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLinesAtEverySplit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	os.WriteFile(path, []byte("\xef\xbb\xbfa\r\nbb\r\n\r\nc"), 0o600)
	for split := range int64(20) {
		in, _ := Plan(t.Context(), []string{path}, split)
		var got []string
		for i := range in.Partitions() {
			for _, p := range in.Pieces(i) {
				if err := Lines(p, new(Cursor), func(s string) { got = append(got, s) }); err != nil {
					t.Fatal(err)
				}
			}
		}
		if !slices.Equal(got, []string{"a", "bb", "", "c"}) {
			t.Errorf("split %d: %q", split, got)
		}
	}
}
