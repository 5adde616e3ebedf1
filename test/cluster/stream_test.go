//go:build unix

package cluster_test

import (
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
)

type bulky struct {
	Index   int
	Padding string
}

// bulkyRows is one partition of 64 KiB rows, each of which is noted when it is made.
func bulkyRows(r rig, n int) brasa.Dataset[bulky] {
	b := r.b
	return r.e.Range(n, 1).Map(func(i int) bulky {
		b.note("row", i)
		return bulky{i, strings.Repeat("x", 64<<10)}
	})
}

func TestAllHoldsItsTaskBackWhileActionsRunInTheLoop(t *testing.T) {
	long(t)
	t.Parallel()
	const n, mostAhead = 512, 256
	r := start(t, 1, brasa.Memory(16<<20))
	read := 0
	for row, err := range bulkyRows(r, n).All(r.ctx) {
		succeed(t, err)
		equal(t, "row", row.Index, read)
		if read++; read%32 != 1 {
			continue
		}
		// The node has one slot, and a task that waits for this loop.
		same(t, "rows of an inner action", sorted(collect(t, r.e.Range(10, 2).Map(func(i int) int { return i * read }).Repartition(2))), multiples(10, read))
		if ahead := len(r.b.visits("row")) - read; ahead > mostAhead {
			t.Fatalf("the task is %d rows ahead of the reader", ahead)
		}
	}
	equal(t, "rows", read, n)
}

func TestAllYieldsEachRowOnceWhenItsNodeIsKilled(t *testing.T) {
	long(t)
	t.Parallel()
	const n = 400
	r := start(t, 2, brasa.Memory(16<<20))
	var got []int
	for row, err := range bulkyRows(r, n).All(r.ctx) {
		succeed(t, err)
		if got = append(got, row.Index); len(got) == 20 {
			r.Kill(r.b.visits("row")[0].node)
		}
	}
	same(t, "rows", got, numbers(n))
	same(t, "nodes that made rows", r.b.visits("row").nodes(), numbers(2))
}

func TestLeavingAllEndsItsTasks(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	b := r.b
	rows := before(r.e.Range(2, 2), func(task *brasa.Task) error {
		if task.Partition() == 0 {
			return nil
		}
		b.note("began", 1)
		defer b.note("ended", 1)
		return b.wait(task.Context(), "never")
	})
	for _, err := range rows.All(r.ctx) {
		succeed(t, err)
		b.await(t, "began", 1)
		break
	}
	equal(t, "runs of the second task", len(b.await(t, "ended", 1)), 1)
}
