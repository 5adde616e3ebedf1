//go:build unix

package cluster_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/parquet"
)

// gradePrefix is set by a test, so executors have it only if it travels with grade's methods.
var gradePrefix string

type grade struct{ letter string }

func (g grade) MarshalText() ([]byte, error) { return []byte(gradePrefix + g.letter), nil }

func (g *grade) UnmarshalText(text []byte) error {
	letter, ok := strings.CutPrefix(string(text), gradePrefix)
	if g.letter = strings.Clone(letter); !ok {
		return fmt.Errorf("no %q", gradePrefix)
	}
	return nil
}

func TestFormatsAreWrittenAndRead(t *testing.T) {
	r := start(t, 2)
	gradePrefix = "=grade "
	type row struct {
		ID, Key int
		Grade   grade
	}
	rows := r.e.Range(5000, 4).Map(func(i int) row { return row{i, i % 3, grade{string(rune('A' + i%5))}} })
	want, split := collect(t, rows), brasa.SplitBy("Key")
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	succeed(t, rows.WriteCSV(r.ctx, in("csv"), split, brasa.Zstd()))
	succeed(t, rows.WriteJSONLines(r.ctx, in("json"), split, brasa.Gzip()))
	succeed(t, parquet.Write(r.ctx, rows, in("parquet"), split))
	for name, d := range map[string]brasa.Dataset[row]{
		"CSV": r.e.CSV[row](in("csv")), "JSON Lines": r.e.JSONLines[row](in("json")), "Parquet": parquet.Read[row](r.e, in("parquet")),
	} {
		same(t, name, collect(t, d.SortBy(func(r row) int { return r.ID })), want)
	}
	stored := collect(t, parquet.Read[struct{ Grade string }](r.e, in("parquet")))
	equal(t, "the first grade", stored[0].Grade, "=grade A")

	files := r.e.Range(3, 3).MapPairs(func(i int) (string, string) { return fmt.Sprint("n/", i), fmt.Sprint(i * i) })
	succeed(t, brasa.WriteFiles(r.ctx, files, in("files")))
	same(t, "lines", collect(t, r.e.Text(in("files"))), []string{"0", "1", "4"})
}
