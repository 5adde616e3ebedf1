//go:build unix

package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// programArgument makes the test binary a driver that runs program.
const programArgument = "program"

// program has two shuffles, and then tasks that wait at the gate "last". It prints the sum of its
// board's input, times a factor, and a count of the rows.
func program(ctx context.Context, e *brasa.Engine) error {
	b := board(os.Args[2])
	factor, err := strconv.Atoi(os.Args[3])
	if err != nil {
		return err
	}
	counter := e.Counter("rows")
	first := counted(counter, traced(b, "first", e.Text(b.path("input")).TryMap(strconv.Atoi))).Repartition(2)
	second := traced(b, "second", first.Map(func(i int) int { return i * factor })).Repartition(2)
	sum, err := before(gated(b, "last", 0, second), func(task *brasa.Task) error {
		fmt.Println("a task's output", task.Partition())
		fmt.Fprintln(os.Stderr, "a task's log", task.Partition())
		b.note("executor", os.Getpid())
		return nil
	}).Reduce(ctx, add)
	if err == nil {
		fmt.Println("sum", sum, "of", counter.Value())
	}
	return err
}

// A driver is a process that runs program.
type driver struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func startDriver(t *testing.T, b board, factor int, env ...string) *driver {
	t.Helper()
	binary, err := os.Executable()
	succeed(t, err)
	d := &driver{Cmd: exec.CommandContext(bounded(t), binary, programArgument, string(b), strconv.Itoa(factor))}
	d.Env, d.Stdout, d.Stderr = slices.Concat([]string{"TMPDIR=" + t.TempDir(), "BRASA_BACKUP_TASKS=0"}, env), &d.stdout, &d.stderr
	succeed(t, d.Start())
	t.Cleanup(func() {
		_ = d.Wait() // the test's context has killed it by then
		if t.Failed() {
			t.Logf("a driver's standard error:\n%s", &d.stderr)
		}
	})
	return d
}

func (d *driver) kill(t *testing.T) {
	t.Helper()
	succeed(t, d.Process.Kill())
	mentions(t, d.Wait(), "killed")
}

// answer waits for the driver to succeed, and returns the last line that it printed.
func (d *driver) answer(t *testing.T) string {
	t.Helper()
	succeed(t, d.Wait())
	lines := strings.Split(strings.TrimSpace(d.stdout.String()), "\n")
	return lines[len(lines)-1]
}

func withInput(t *testing.T, b board) board {
	writeFile(t, b.path("input"), "1\n2\n3\n4\n")
	return b
}

func TestWhatTasksPrintReachesTheDriversStreams(t *testing.T) {
	t.Parallel()
	r := startNodes(t, 2, brasatest.Timeout(hang))
	r.b.open("last")
	d := startDriver(t, withInput(t, r.b), 1, r.Env()...)
	equal(t, "last line", d.answer(t), "sum 10 of 4")
	same(t, "standard output", slices.Sorted(strings.Lines(d.stdout.String())), []string{"a task's output 0\n", "a task's output 1\n", "sum 10 of 4\n"})
	same(t, "standard error", slices.Sorted(strings.Lines(d.stderr.String())), []string{"a task's log 0\n", "a task's log 1\n"})
}

func TestResumeReusesTheStagesThatAreUnchanged(t *testing.T) {
	long(t)
	t.Parallel()
	for _, test := range []struct {
		name, input, answer string
		factor              int
		first, second       int // runs of the stage, in both lives of the driver
	}{
		{name: "nothing changed", factor: 2, answer: "sum 20 of 4", first: 1, second: 1},
		{name: "a captured value changed", factor: 3, answer: "sum 30 of 4", first: 1, second: 2},
		{name: "the input changed", factor: 2, input: "5\n6\n7\n8\n", answer: "sum 52 of 4", first: 2, second: 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := startNodes(t, 2, brasatest.Timeout(hang))
			env := append(r.Env(), "BRASA_RESUME=nightly")
			d := startDriver(t, withInput(t, r.b), 2, env...)
			r.b.await(t, "last", 2)
			d.kill(t)
			first, second := len(r.b.visits("first")), len(r.b.visits("second"))
			if test.input != "" {
				writeFile(t, r.b.path("input"), test.input)
			}

			r.b.open("last")
			equal(t, "answer", startDriver(t, r.b, test.factor, env...).answer(t), test.answer)
			equal(t, "tasks of the first stage", len(r.b.visits("first")), test.first*first)
			equal(t, "tasks of the second stage", len(r.b.visits("second")), test.second*second)
			same(t, "files after success", filesUnder(r.SharedDir()), nil)
		})
	}
}

func gone(pid int) bool {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	// An orphan stays a zombie in a container whose first process reaps nothing.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.Contains(stat, []byte(") Z "))
}

// programFiles is what a node has besides its own lock and the binaries that it keeps for later runs.
func programFiles(dir string) []string {
	return slices.DeleteFunc(filesUnder(dir), func(path string) bool { return !strings.Contains(filepath.ToSlash(path), "/programs/") })
}

func TestClosingAnEngineLeavesNothingOnTheNodes(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	rows := r.e.Range(1000, 4).Repartition(3).CacheIn(brasa.DiskOnly)
	collect(t, rows)
	wait := background(t, func() error { return gated(r.b, "held", 0, rows).ForEach(r.ctx, func(int) error { return nil }) })
	r.b.await(t, "held", 1)
	pids := append(r.Executors(0), r.Executors(1)...)
	equal(t, "there are files", len(programFiles(r.Dir(0))) > 0, true)
	equal(t, "executors", len(pids), 2)

	succeed(t, r.e.Close())
	equal(t, "the running action ended with ErrClosed", errors.Is(wait(), brasa.ErrClosed), true)
	for i, pid := range pids {
		equal(t, fmt.Sprint("the executor is gone from node ", i), gone(pid), true)
		same(t, "files", programFiles(r.Dir(i)), nil)
	}
}

func TestAKilledDriverLeavesNothingOnTheNodes(t *testing.T) {
	t.Parallel()
	r := startNodes(t, 2, brasatest.Timeout(hang))
	d := startDriver(t, withInput(t, r.b), 1, r.Env()...)
	executors := r.b.await(t, "executor", 2)
	equal(t, "there are files", len(programFiles(r.Dir(0))) > 0, true)
	d.kill(t)
	for _, executor := range executors {
		await(t, "an executor is gone", func() bool { return gone(executor.part) })
		await(t, "its files are gone", func() bool { return len(programFiles(r.Dir(executor.node))) == 0 })
	}
}

func TestAKilledDriverTakesItsPrivateClusterWithIt(t *testing.T) {
	long(t)
	t.Parallel()
	b, temp := withInput(t, board(t.TempDir())), t.TempDir()
	d := startDriver(t, b, 1, "BRASA_WORKERS=2", "TMPDIR="+temp)
	executors := b.await(t, "executor", 2)
	equal(t, "there are files", len(programFiles(temp)) > 0, true)
	d.kill(t)
	for _, executor := range executors {
		await(t, "an executor is gone", func() bool { return gone(executor.part) })
	}
	// No process was left to remove the files, so the next program does.
	b.open("last")
	equal(t, "answer", startDriver(t, b, 1, "BRASA_WORKERS=2", "TMPDIR="+temp).answer(t), "sum 10 of 4")
	same(t, "files", filesUnder(temp), nil)
}

func TestTwoProgramsShareANodesSlots(t *testing.T) {
	t.Parallel()
	r := startNodes(t, 1, brasatest.Slots(2), brasatest.Timeout(hang))
	b, early, late := r.b, r.Engine(brasa.BackupTasks(false)), r.Engine(brasa.BackupTasks(false))
	// The early program fills the node, gives up one slot, and has many more tasks that want it.
	waitEarly := collecting(t, before(early.Range(200, 200), func(task *brasa.Task) error {
		b.note("early", task.Partition())
		return b.wait(task.Context(), [2]string{"one slot", "the rest"}[min(task.Partition(), 1)])
	}))
	b.await(t, "early", 2)
	waitLate := collecting(t, gated(b, "late", 0, late.Range(2, 2)))
	await(t, "the late program has queued its tasks", func() bool { return late.Tasks().Launched == 2 })
	equal(t, "tasks of the late program while the node is full", len(b.visits("late")), 0)

	b.open("one slot")
	b.await(t, "late", 1)
	equal(t, "tasks that the early program has begun", len(b.visits("early")), 2)
	b.open("late")
	same(t, "rows of the late program", waitLate(), numbers(2))
	b.open("the rest")
	same(t, "rows of the early program", waitEarly(), numbers(200))
}
