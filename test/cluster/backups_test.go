//go:build unix

package cluster_test

import (
	"context"
	"iter"
	"path/filepath"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// straggling makes the first attempt at partition 0 stop after half of its rows, deaf to its
// context, until "straggler" is opened. It notes "woke" on its way out.
func straggling(b board, d brasa.Dataset[int]) brasa.Dataset[int] {
	return d.MapPartitions(func(task *brasa.Task, rows iter.Seq[int], emit func(int)) error {
		b.note("attempt", task.Partition())
		for i := range rows {
			if emit(i); i == 5 && b.first("straggler") {
				defer b.note("woke", 0)
				ctx, cancel := context.WithTimeout(context.Background(), hang)
				defer cancel()
				if err := b.wait(ctx, "straggler"); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestABackupWinsForRowsFilesAndCounters(t *testing.T) {
	long(t)
	t.Parallel()
	collects := func(t *testing.T, d brasa.Dataset[int]) func() []int {
		collect(t, d)
		return func() []int { return sorted(collect(t, d)) }
	}
	// Each runs a job, and returns how to read its result again.
	jobs := map[string]func(*testing.T, brasa.Dataset[int]) func() []int{
		"rows": func(t *testing.T, d brasa.Dataset[int]) func() []int {
			rows := collect(t, d)
			return func() []int { return rows }
		},
		"shuffle": func(t *testing.T, d brasa.Dataset[int]) func() []int { return collects(t, d.Repartition(3)) },
		"cache":   func(t *testing.T, d brasa.Dataset[int]) func() []int { return collects(t, d.Cache()) },
		"files": func(t *testing.T, d brasa.Dataset[int]) func() []int {
			out := filepath.Join(t.TempDir(), "out")
			succeed(t, d.WriteText(bounded(t), out))
			return func() []int { return readOutput(t, out, 10) }
		},
	}
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, 2, brasa.BackupTasks(true))
			defer r.b.open("straggler")
			rows := r.e.Counter("rows")
			result := job(t, straggling(r.b, counted(rows, r.e.Range(100, 10))))
			equal(t, "the straggler had woken when the job ended", len(r.b.visits("woke")), 0)
			equal(t, "there was a backup", r.e.Tasks().Backups > 0, true)
			same(t, "rows", result(), numbers(100))
			equal(t, "counter", rows.Value(), 100)

			r.b.open("straggler")
			r.awaitTasksOn(t, r.b.await(t, "woke", 1)[0].node) // so the straggler's slot is free
			same(t, "rows after the straggler woke", result(), numbers(100))
			equal(t, "counter after the straggler woke", rows.Value(), 100)
		})
	}
}

func TestNoBackupRepeatsAnOutsideEffect(t *testing.T) {
	long(t)
	t.Parallel()
	r := startNodes(t, 3, brasatest.Timeout(hang))
	r.e = r.Engine() // backups are on by default
	b, witness := r.b, board(t.TempDir())
	defer b.open("straggler")
	defer witness.open("straggler")
	wait := background(t, func() error {
		return straggling(b, r.e.Range(100, 10)).ForEach(r.ctx, func(i int) error {
			b.note("effect", i)
			return nil
		})
	})
	b.await(t, "effect", 96)
	// A straggler that began later gets its backup, so one was overdue here too.
	same(t, "rows of a job without effects", collect(t, straggling(witness, r.e.Range(100, 10))), numbers(100))
	equal(t, "that job had a backup", r.e.Tasks().Backups > 0, true)
	b.open("straggler")
	succeed(t, wait())
	same(t, "attempts", b.visits("attempt").parts(), numbers(10))
	same(t, "effects", b.visits("effect").parts(), numbers(100))
}
