package brasa_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestOneKeyMayExceedMemory(t *testing.T) {
	const budget, size = 1 << 20, 1 << 10
	const rows = 10 * budget / size
	for _, limit := range []int64{-1, 64 << 20} {
		ctx, e := openEngine(t, brasa.Memory(budget), brasa.BroadcastLimit(limit))
		hot := e.Range(rows, 4).MapPairs(func(int) (int, string) { return 0, strings.Repeat("x", size) })
		sizes := hot.GroupByKey().Map(func(_ int, values iter.Seq[string]) (total int) {
			for v := range values {
				total += len(v)
			}
			return total
		})
		expect(t, "grouped", resultOf(ctx, t, sizes.CollectMap), map[int]int{0: rows * size})

		two := e.Range(2, 1).MapPairs(func(int) (int, string) { return 0, "" })
		length := func(_ int, a, b string) int { return len(a + b) }
		outer := func(k int, a, b string, _ bool) int { return length(k, a, b) }
		for _, joined := range []brasa.Pairs[int, int]{hot.Join(two, length), two.Join(hot, length), two.LeftJoin(hot, outer)} {
			expect(t, "joined", resultOf(ctx, t, joined.ReduceByKey(plus).CollectMap), map[int]int{0: 2 * rows * size})
		}
		if usage := e.Usage(); usage.Spilled < rows*size/2 || usage.Memory > budget {
			t.Errorf("the values did not go to disk: %+v", usage)
		}
	}
}

func TestTenThousandChainedMaps(t *testing.T) {
	ctx, e := openEngine(t)
	d := e.Range(2, 2)
	for range 10_000 {
		d = d.Map(func(n int) int { return n + 1 })
	}
	expect(t, "rows", resultOf(ctx, t, d.Collect), []int{10_000, 10_001})
}

func TestAThousandReduceRounds(t *testing.T) {
	for name, step := range map[string]func(brasa.Pairs[int, int]) brasa.Pairs[int, int]{
		"in place": func(p brasa.Pairs[int, int]) brasa.Pairs[int, int] {
			return p.MapValues(func(v int) int { return v + 1 })
		},
		"shuffled": func(p brasa.Pairs[int, int]) brasa.Pairs[int, int] {
			return p.MapPairs(func(k, v int) (int, int) { return (k + 1) % 4, v + 1 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, e := openEngine(t)
			p := e.Range(4, 2).KeyBy(itself)
			for range 1000 {
				p = step(p).ReduceByKey(plus)
			}
			expect(t, "rows", resultOf(ctx, t, p.CollectMap), map[int]int{0: 1000, 1: 1001, 2: 1002, 3: 1003})
		})
	}
}

// A planner that walks the lineage as a tree would take 2^40 steps.
func TestFortyRoundsOfSelfJoins(t *testing.T) {
	inEachMode(t, func(t *testing.T, ctx context.Context, e *brasa.Engine) {
		start := e.Range(3, 2).KeyBy(itself)
		for _, x := range []brasa.Pairs[int, int]{start, start.PartitionByHash(2)} {
			for range 40 {
				x = x.Join(x, func(_, a, b int) int { return a + b })
			}
			var plan strings.Builder
			succeed(t, x.Explain(&plan))
			if lines := strings.Count(plan.String(), "\n"); lines > 4000 {
				t.Errorf("the plan has %d lines", lines)
			}
			expect(t, "rows", resultOf(ctx, t, x.CollectMap), map[int]int{0: 0, 1: 1 << 40, 2: 2 << 40})
		}
	})
}

func TestOldShufflesAreFreed(t *testing.T) {
	const rounds, rows = 30, 2000
	ctx, e := openEngine(t, brasa.Shares(1<<20, 0))
	p := e.Range(rows, 2).KeyBy(itself)
	for range rounds {
		p = p.MapPairs(func(k, v int) (int, int) { return (k + 1) % rows, v }).ReduceByKey(plus)
	}
	expect(t, "count", resultOf(ctx, t, p.Count), rows)
	oneRound := e.Usage().Written / rounds
	holdsAtMost := func(bytes int64) func() bool {
		return func() bool {
			runtime.GC()
			return e.Usage().Disk <= bytes
		}
	}
	eventually(ctx, t, "only the last shuffle is held", holdsAtMost(oneRound*3/2))
	expect(t, "rows", sortedRows(ctx, t, p.Values()), upTo(rows))
	eventually(ctx, t, "nothing is held", holdsAtMost(0))
}

func TestAShufflePartitionOverFourGiB(t *testing.T) {
	if os.Getenv("BRASA_SOAK") != "1" {
		t.Skip("writes over 4 GiB: set BRASA_SOAK=1")
	}
	const rows, size = 4200, 1 << 20
	row := func(n int) []byte { return bytes.Repeat(binary.LittleEndian.AppendUint64(nil, uint64(n)), size/8) }
	_, e := openEngine(t, brasa.Memory(64<<20))
	ctx := t.Context() // the time depends on the disk
	numbers := resultOf(ctx, t, e.Range(rows, 1).Map(row).Repartition(1).Map(func(b []byte) int {
		if n := int(binary.LittleEndian.Uint64(b)); bytes.Equal(b, row(n)) {
			return n
		}
		return -1
	}).Collect)
	expect(t, "rows", slices.Sorted(slices.Values(numbers)), upTo(rows))
	if spilled := e.Usage().Spilled; spilled <= 4<<30 {
		t.Errorf("only %d bytes went to disk", spilled)
	}
}
