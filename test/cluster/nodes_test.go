//go:build unix

package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// midJob is a job on three nodes whose six map tasks are done, and of whose six last tasks one is
// held on each node.
type midJob struct {
	rig
	maps visits
	wait func() []int
}

func holdJob(t *testing.T, r rig) midJob {
	t.Helper()
	shuffled := counted(r.e.Counter("rows"), traced(r.b, "map", r.e.Range(600, 6))).Repartition(6)
	wait := collecting(t, gated(r.b, "reduce", 0, shuffled))
	r.b.await(t, "reduce", 3)
	same(t, "nodes with map output", r.b.visits("map").nodes(), numbers(3))
	return midJob{r, r.b.visits("map"), wait}
}

// finish lets the job end, checks its answer, and returns the map tasks that ran again.
func (j midJob) finish(t *testing.T) (again []int) {
	t.Helper()
	j.b.open("reduce")
	same(t, "rows", j.wait(), collect(t, inProcess(t).Range(600, 6).Repartition(6)))
	equal(t, "counter", j.e.Counter("rows").Value(), 600)
	again = j.b.visits("map")[len(j.maps):].parts()
	equal(t, "recomputed tasks", j.e.Tasks().Recomputed, len(again))
	return again
}

func TestOnlyAKilledNodesMapOutputIsRedone(t *testing.T) {
	for _, localReads := range []string{"1", "0"} {
		t.Run("BRASA_LOCAL_READS="+localReads, func(t *testing.T) {
			t.Setenv("BRASA_LOCAL_READS", localReads)
			j := holdJob(t, start(t, 3))
			j.Kill(1)
			same(t, "map tasks done again", j.finish(t), j.maps.on(1).parts())
		})
	}
}

func TestAFrozenNodeIsGivenUpAndComesBack(t *testing.T) {
	long(t)
	t.Setenv("BRASA_LOCAL_READS", "0")
	r := startNodes(t, 3)
	r.e = r.Engine(brasa.BackupTasks(false))
	j := holdJob(t, r)
	j.Freeze(1)
	// On a busy machine the short timeout may cost other nodes their output too.
	again := j.finish(t)
	for _, part := range j.maps.on(1).parts() {
		equal(t, fmt.Sprint("map task ", part, " was done again"), slices.Contains(again, part), true)
	}
	j.Thaw(1)
	j.awaitTasksOn(t, 1)
}

func TestShuffleFilesOutliveACrashedExecutor(t *testing.T) {
	t.Setenv("BRASA_LOCAL_READS", "0")
	j := holdJob(t, start(t, 3))
	equal(t, "an executor was killed", j.KillExecutor(1), true)
	same(t, "map tasks done again", j.finish(t), nil)
	equal(t, "runs of the six last tasks", len(j.b.visits("reduce")), 7)
}

func TestADrainingNodeServesItsJobAndLeaves(t *testing.T) {
	long(t)
	t.Setenv("BRASA_LOCAL_READS", "0")
	j := holdJob(t, start(t, 3))
	j.Drain(1)
	same(t, "map tasks done again", j.finish(t), nil)
	equal(t, "runs of the six last tasks", len(j.b.visits("reduce")), 6)
	j.Wait(1)
	same(t, "files left", filesUnder(j.Dir(1)), nil)
	collect(t, traced(j.b, "later", j.e.Range(6, 6)))
	same(t, "nodes of a later job", j.b.visits("later").nodes(), []int{0, 2})
}

func TestDrainingNodesHandOverTheirShuffleFiles(t *testing.T) {
	t.Setenv("BRASA_LOCAL_READS", "0")
	r := start(t, 3)
	shuffled := traced(r.b, "map", r.e.Range(600, 6)).Repartition(6)
	want := collect(t, shuffled)
	same(t, "nodes with map output", r.b.visits("map").nodes(), numbers(3))
	for _, node := range []int{1, 2} { // the second passes on what it took from the first
		r.Drain(node)
		r.Wait(node)
		same(t, "rows", collect(t, shuffled), want)
	}
	equal(t, "map tasks", len(r.b.visits("map")), 6)
	equal(t, "failed tasks", r.e.Tasks().Failed, 0)
}

func TestANodeThatJoinsTakesTasksOfARunningJob(t *testing.T) {
	long(t)
	t.Parallel()
	j := holdJob(t, start(t, 3))
	added := j.Add()
	equal(t, "node of the next task", j.b.await(t, "reduce", 4)[3].node, added)
	same(t, "map tasks done again", j.finish(t), nil)
}

func TestARestartedCoordinatorDoesNotFailAJob(t *testing.T) {
	long(t)
	t.Parallel()
	j := holdJob(t, start(t, 3))
	j.Restart(0)
	same(t, "map tasks done again", j.finish(t), j.maps.on(0).parts())
	j.awaitTasksOn(t, 0)
	j.awaitTasksOn(t, j.Add())
}

func TestAJobWaitsWhileItsOnlyNodeRestarts(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 1)
	wait := collecting(t, gated(r.b, "reduce", 0, traced(r.b, "map", r.e.Range(100, 2)).Repartition(2)))
	r.b.await(t, "reduce", 1)
	r.Restart(0)
	r.b.open("reduce")
	same(t, "rows", sorted(wait()), numbers(100))
	same(t, "map tasks", r.b.visits("map").parts(), []int{0, 0, 1, 1})
}

func TestOnlyLostPartitionsOfACacheAreRecomputed(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 3)
	rows := traced(r.b, "source", r.e.Range(900, 9)).Cache()
	collect(t, rows)
	first := r.b.visits("source")
	r.Kill(2)
	same(t, "rows", collect(t, rows), numbers(900))
	lost := first.on(2).parts()
	same(t, "partitions computed again", r.b.visits("source")[9:].parts(), lost)
	equal(t, "the node had partitions", len(lost) > 0, true)
}

func TestLostPartitionsAreRecomputedInParallel(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 1)
	b := r.b
	rows := before(r.e.Range(100, 2), func(task *brasa.Task) error {
		if brasatest.Node() == 0 {
			return nil
		}
		b.note("again", task.Partition())
		return b.wait(task.Context(), "again")
	}).Repartition(1)
	collect(t, rows)
	r.awaitTasksOn(t, r.Add())
	r.awaitTasksOn(t, r.Add())
	r.Kill(0)
	wait := collecting(t, rows)
	same(t, "nodes that recompute at one time", b.await(t, "again", 2).nodes(), []int{1, 2})
	b.open("again")
	same(t, "rows", sorted(wait()), numbers(100))
}

// loseNodeLate collects rows.Repartition(7).Repartition(5), and kills a node when two of the last
// five tasks are done.
func loseNodeLate(t *testing.T, r rig, rows brasa.Dataset[int]) (got []int, err error) {
	t.Helper()
	last := gated(r.b, "last", 2, traced(r.b, "first", rows).Repartition(7).Repartition(5))
	wait := background(t, func() (err error) {
		got, err = last.Collect(r.ctx)
		return err
	})
	r.b.await(t, "last", 5) // the slots of the first two are in use again
	r.Kill(1)
	r.b.open("last")
	err = wait()
	equal(t, "the first stage ran again", len(r.b.visits("first")) > 6, true)
	return got, err
}

func TestTwoRepartitionsGiveEveryRowOnceAfterALoss(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	got, err := loseNodeLate(t, r, r.e.Range(1000, 6))
	succeed(t, err)
	same(t, "rows", sorted(got), numbers(1000))
}

func TestARandomFunctionGivesEveryRowOnceOrAnError(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 3)
	got, err := loseNodeLate(t, r, r.e.Range(6, 6).FlatMap(func(part int, emit func(int)) {
		for _, i := range rand.Perm(100) {
			emit(100*part + i)
		}
	}))
	if err != nil {
		mentions(t, err, "gave other rows")
	} else {
		same(t, "rows", sorted(got), numbers(600))
	}
}

func TestFinishedOutputOfALostNodeIsNotWrittenAgain(t *testing.T) {
	t.Parallel()
	r, out := start(t, 3), filepath.Join(t.TempDir(), "out")
	wait := background(t, func() error { return gated(r.b, "write", 3, r.e.Range(60, 6)).WriteText(r.ctx, out) })
	first := r.b.await(t, "write", 6).on(1).parts()
	r.Kill(1)
	r.b.open("write")
	succeed(t, wait())
	if len(first) < 2 {
		t.Fatalf("the node had partitions %v, so none was finished", first)
	}
	same(t, "partitions written again", r.b.visits("write")[6:].parts(), first[len(first)-1:])
	same(t, "rows", readOutput(t, out, 6), numbers(60))
}

// readOutput returns the numbers in dir, which must be alone in its parent and have one file for each part.
func readOutput(t *testing.T, dir string, parts int) (rows []int) {
	t.Helper()
	want := []string{filepath.Join(dir, "_SUCCESS")}
	for part := range parts {
		want = append(want, filepath.Join(dir, fmt.Sprintf("part-%05d", part)))
		text, err := os.ReadFile(want[part+1])
		succeed(t, err)
		for field := range strings.FieldsSeq(string(text)) {
			row, err := strconv.Atoi(field)
			succeed(t, err)
			rows = append(rows, row)
		}
	}
	same(t, "files", filesUnder(filepath.Dir(dir)), want)
	return rows
}

func filesUnder(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() { // an error means that it has just gone
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
