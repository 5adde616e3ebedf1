package brasa_test

import (
	"iter"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestNoAllocationPerRecord(t *testing.T) {
	const rows = 100_000
	ctx, e := apiOpen(t)
	_, merging := apiOpen(t, brasa.BroadcastLimit(-1))
	text := []string{"word,n"}
	for i := range rows {
		text = append(text, "w"+strconv.Itoa(i%30_000)+","+strconv.Itoa(i))
	}
	path := apiFile(t, "rows.csv", strings.Join(text, "\n"))
	type row struct {
		Word string
		N    int
	}
	lines, words := e.Text(path), e.CSV[row](path).MapPairs(func(r row) (string, int) { return r.Word, r.N })
	numbers, cached := e.Range(rows, 4), lines.Cache()
	count := func(d apiDataset) func() error { return func() error { return apiErr(d.Count(ctx)) } }
	sum := func(_ int, values iter.Seq[int]) (total int) {
		for v := range values {
			total += v
		}
		return total
	}
	for name, action := range map[string]func() error{
		"narrow":     count(lines.Map(strings.TrimSpace).Filter(func(s string) bool { return s != "" })),
		"reduce":     count(words.ReduceByKey(apiAdd)),
		"distinct":   count(lines.Distinct()),
		"sort":       count(lines.SortBy(func(s string) string { return s })),
		"group":      count(numbers.KeyBy(func(i int) int { return i % 100 }).GroupByKey().Map(sum)),
		"broadcast":  count(numbers.KeyBy(apiSelf).Join(numbers.KeyBy(apiSelf), apiAddSides)),
		"merge join": count(merging.Range(rows, 4).KeyBy(apiSelf).Join(merging.Range(rows, 4).KeyBy(apiSelf), apiAddSides)),
		"cache":      count(cached.Union(cached).Coalesce(1)),
		"Collect":    func() error { return apiErr(lines.Collect(ctx)) },
		"WriteText":  func() error { return words.WriteText(ctx, filepath.Join(t.TempDir(), "out")) },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		apiOK(t, action())
		runtime.ReadMemStats(&after)
		if n := after.Mallocs - before.Mallocs; n > rows/5 { // plans, blocks and samples take some
			t.Errorf("%s: %d allocations for %d rows", name, n, rows)
		}
	}
}
