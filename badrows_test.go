package brasa_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestBadRowsAreCountedOnceAndCanBeKept(t *testing.T) {
	const blocks = 40
	text := "id,t\n" + strings.Repeat(strings.Repeat("1,abcdefghijklmnopqrstuvwxyz\n", 999)+"x,\"a\nb\"\n", blocks)
	path := filepath.Join(makeFiles(t, map[string]string{"in.csv": text}), "in.csv")
	ctx, e := openEngine(t, brasa.SplitSize(400_000)) // partitions that a sort would sample
	skipped := e.Counter("skipped")
	rows, bad := e.CSVOrSkip[idAndText](skipped, brasa.CSVOptions{}, path)
	expect(t, "the first row", len(resultOf(ctx, t, func(ctx context.Context) ([]idAndText, error) { return rows.Take(ctx, 1) })), 1)
	expect(t, "sorted rows", resultOf(ctx, t, rows.SortBy(func(r idAndText) int { return r.ID }).Count), 999*blocks)
	expect(t, "rows", resultOf(ctx, t, rows.Count), 999*blocks)

	out, want := filepath.Join(t.TempDir(), "rejects"), ""
	succeed(t, bad.Coalesce(1).WriteText(ctx, out))
	for i := range blocks {
		want += fmt.Sprintf("%s:%d\t%s\t%s\n", path, 1001*(i+1), `column "id": cannot read "x": not a whole number`, `"x,\"a\nb\""`)
	}
	expect(t, "kept rows", filesIn(t, out)["part-00000"], want)
	expect(t, "skipped rows", skipped.Value(), blocks)

	rows, _ = e.CSVOrSkip[idAndText](nil, brasa.CSVOptions{}, path)
	_, err := rows.Count(ctx)
	failWith(t, err, "counter is nil")
}

func TestManySmallFilesShareATask(t *testing.T) {
	files := map[string]string{}
	for i := range 200 {
		files[fmt.Sprint(i)] = strings.Repeat("1\n", i%2)
	}
	ctx, e := openEngine(t)
	dir := makeFiles(t, files)
	expect(t, "lines", resultOf(ctx, t, e.Text(dir).Count), 100)
	expect(t, "files", resultOf(ctx, t, e.WholeFiles(dir).Count), 200)
	expect(t, "tasks", e.Tasks().Launched, 2)
}
