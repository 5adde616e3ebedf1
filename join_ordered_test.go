package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/record"
)

func TestAJoinOfOrderedSidesGivesTheRowsOfOneThatSorts(t *testing.T) {
	defer record.WeakenHash(3 << 62)()
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		side := func(rows, keys, stride int) brasa.Pairs[int, []int] {
			return e.Range(rows, 2).MapPairs(func(i int) (int, int) { return i % keys * stride, i }).GroupByKey().
				FlatMap(func(_ int, values iter.Seq[int], emit func([]int)) {
					reused := []int{0}
					for reused[0] = range values {
						emit(reused)
					}
				})
		}
		spoil := func(k int, v, w []int, _ bool) string {
			defer clear(v)
			defer clear(w)
			return fmt.Sprint(k, v, w)
		}
		left, right := side(50, 20, 2), side(30, 20, 3)
		for name, join := range map[string]func(l, r brasa.Pairs[int, []int]) brasa.Pairs[int, string]{
			"left":  func(l, r brasa.Pairs[int, []int]) brasa.Pairs[int, string] { return l.LeftJoin(r, spoil) },
			"right": func(l, r brasa.Pairs[int, []int]) brasa.Pairs[int, string] { return l.RightJoin(r, spoil) },
		} {
			ordered, sorted := join(left, right), join(left.SortWithinPartitions(), right)
			expect(t, name, resultOf(ctx, t, ordered.Collect), resultOf(ctx, t, sorted.Collect))
			expect(t, "which is not sorted", []bool{strings.Contains(apiExplain(t, ordered), "in order"), strings.Contains(apiExplain(t, sorted), "in order")}, []bool{true, false})
		}
	})
}
