//go:build unix

package cluster_test

import (
	"fmt"
	"testing"
	"time"
)

func TestRecoveryStartsAtACheckpoint(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 2)
	saved := counted(r.e.Counter("rows"), traced(r.b, "source", r.e.Range(100, 4))).Checkpoint()
	rows := traced(r.b, "after", saved).Repartition(3)
	want := collect(t, rows)
	r.Restart(0)
	r.Restart(1)
	same(t, "rows", collect(t, rows), want)
	same(t, "sorted rows", sorted(want), numbers(100))
	equal(t, "runs of the four tasks before the checkpoint", len(r.b.visits("source")), 4)
	equal(t, "runs of the four after it", len(r.b.visits("after")), 8)
	equal(t, "counter", r.e.Counter("rows").Value(), 100)

	equal(t, "there are saved files", len(filesUnder(r.SharedDir())) >= 4, true)
	succeed(t, r.e.Close())
	same(t, "files after Close", filesUnder(r.SharedDir()), nil)
}

func TestADamagedCheckpointIsRecomputed(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	rows := traced(r.b, "source", r.e.Range(100, 2)).Checkpoint()
	collect(t, rows)
	for _, path := range filesUnder(r.SharedDir()) {
		writeFile(t, path, "")
	}
	same(t, "rows", collect(t, rows), numbers(100))
	same(t, "partitions computed", r.b.visits("source").parts(), []int{0, 0, 1, 1})
}

func TestALongLoopCheckpointsByItself(t *testing.T) {
	long(t)
	t.Parallel()
	const rounds, work = 10, 150 * time.Millisecond
	for _, kind := range []string{"cache", "shuffle"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := start(t, 2)
			rows := r.e.Range(100, 2)
			for round := range rounds {
				previous := rows
				rows = before(rows, noting(r.b, fmt.Sprint("round", round), func() error {
					time.Sleep(work)
					return nil
				})).Map(func(i int) int { return i + round })
				if kind == "cache" {
					rows = rows.Cache()
				} else {
					rows = rows.Repartition(2)
				}
				if collect(t, rows); kind == "cache" && round > 0 {
					previous.Unpersist()
				}
			}
			want := collect(t, rows)
			r.Restart(0)
			r.Restart(1)
			same(t, "rows", collect(t, rows), want)
			equal(t, "least row", sorted(want)[0], rounds*(rounds-1)/2)
			equal(t, "runs of the first round's two tasks", len(r.b.visits("round0")), 2)
		})
	}
}
