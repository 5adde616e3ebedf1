//go:build unix

package cluster_test

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// maxTries is how often a task may fail before its job does.
const maxTries = 4

var errUnlucky = errors.New("unlucky")

type rowError struct{ Row int }

func (e *rowError) Error() string { return fmt.Sprint("row ", e.Row) }

func nextLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line + 1
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func blames(t *testing.T, err error, op string, line int, input string, inputLine int64) {
	t.Helper()
	e, ok := errors.AsType[*brasa.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *brasa.Error", err)
	}
	equal(t, "place", fmt.Sprint(e.Op, " ", filepath.Base(e.File), ":", e.Line, " ", e.Input, ":", e.InputLine),
		fmt.Sprint(op, " errors_test.go:", line, " ", input, ":", inputLine))
}

func TestAnErrorKeepsItsKindAndItsPlace(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	input := writeFile(t, r.b.path("input"), "1\n2\nx\n4\n")

	t.Run("of the standard library", func(t *testing.T) {
		line := nextLine()
		_, err := r.e.Text(input).TryMap(strconv.Atoi).Repartition(2).Count(r.ctx)
		blames(t, err, "TryMap", line, input, 3)
		if e, ok := errors.AsType[*strconv.NumError](err); !ok || e.Num != "x" || !errors.Is(err, strconv.ErrSyntax) {
			t.Errorf("got %v, want a syntax error about x", err)
		}
	})
	t.Run("of the program", func(t *testing.T) {
		_, err := r.e.Range(1, 1).TryMap(func(int) (int, error) {
			return 0, fmt.Errorf("checking: %w", errors.Join(errUnlucky, &rowError{13}))
		}).Count(r.ctx)
		if e, ok := errors.AsType[*rowError](err); !ok || e.Row != 13 || !errors.Is(err, errUnlucky) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want both of its causes and no other", err)
		}
	})
	t.Run("of the system", func(t *testing.T) {
		_, err := r.e.Slice([]string{input + ".absent"}, 1).TryMap(os.ReadFile).Count(r.ctx)
		equal(t, fmt.Sprint(err, " is ErrNotExist"), errors.Is(err, fs.ErrNotExist), true)
	})
	t.Run("a panic", func(t *testing.T) {
		line := nextLine()
		_, err := r.e.Text(input).Map(func(s string) int { return numbers(5)[s[0]-'0'] }).Count(r.ctx)
		blames(t, err, "", line, input, 3)
		mentions(t, err, "index out of range")
	})
}

func TestAFunctionThatAlwaysFailsEndsItsJobAfterAFewTries(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	for _, failure := range []struct {
		name  string
		fail  func() error
		words []string
	}{
		{"error", func() error { return errUnlucky }, []string{"unlucky"}},
		{"panic", func() error { panic("out of luck") }, []string{"out of luck"}},
		{"exit", func() error {
			fmt.Fprintln(os.Stderr, "a task gives up")
			os.Exit(7)
			return nil
		}, []string{"status 7", "a task gives up"}},
	} {
		t.Run(failure.name, func(t *testing.T) {
			_, err := before(r.e.Range(1, 1), noting(r.b, failure.name, failure.fail)).Count(r.ctx)
			mentions(t, err, failure.words...)
			tries := r.b.visits(failure.name)
			equal(t, "tries", len(tries), maxTries)
			same(t, "nodes tried", tries.nodes(), numbers(2))
			same(t, "rows of a later job", collect(t, r.e.Range(10, 2)), numbers(10))
		})
	}
}

func noting(b board, step string, f func() error) func(*brasa.Task) error {
	return func(task *brasa.Task) error {
		b.note(step, task.Partition())
		return f()
	}
}

func TestANodeThatKeepsFailingIsSetAside(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	job := func(step string) visits {
		rows := before(r.e.Range(100, 10), noting(r.b, step, func() error {
			if brasatest.Node() == 1 {
				return errUnlucky
			}
			return nil
		}))
		same(t, "rows", collect(t, rows), numbers(100))
		return r.b.visits(step)
	}
	for i := range 3 {
		job(fmt.Sprint("early", i))
	}
	if r.e.Tasks().Failed == 0 {
		t.Error("no task failed")
	}
	same(t, "nodes of a later job", job("late").nodes(), []int{0})
}

func TestSkippedRowsAreCountedOnceAndDescribed(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	a, b := writeFile(t, r.b.path("a"), "1\nx\n3\n"), writeFile(t, r.b.path("b"), "4\n5\n\n")
	skipped := r.e.Counter("skipped")
	parse := func(s string) (int, error) { return strconv.Atoi(s[:1]) } // it panics on the empty line
	rows := r.e.Text(a).Union(r.e.Text(b)).MapOrSkip(skipped, parse).Repartition(2)
	collect(t, rows)
	r.Kill(1)
	same(t, "rows", sorted(collect(t, rows)), []int{1, 3, 4, 5})
	equal(t, "recomputed tasks", r.e.Tasks().Recomputed, 1)
	equal(t, "skipped rows", skipped.Value(), 2)

	lines := map[string]int64{}
	for _, failure := range skipped.Failures() {
		lines[failure.Input] += failure.InputLine
		equal(t, fmt.Sprint(failure, " is a syntax error"), errors.Is(failure, strconv.ErrSyntax), failure.Input == a)
	}
	equal(t, "lines of the failures", fmt.Sprint(lines), fmt.Sprint(map[string]int64{a: 2, b: 3}))
}

// On one machine, a file is hidden from a node by removing it after the driver has seen it.
func TestAPathThatANodeCannotSeeIsExplained(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	t.Run("input", func(t *testing.T) {
		input := writeFile(t, r.b.path("input"), "a\n")
		_, err := before(r.e.Text(input), func(*brasa.Task) error { return os.RemoveAll(input) }).Count(r.ctx)
		mentions(t, err, "cannot see the input", r.Address(0), input)
	})
	t.Run("output", func(t *testing.T) {
		parent := t.TempDir()
		rows := before(r.e.Range(4, 2), func(*brasa.Task) error { return os.RemoveAll(parent) }).Repartition(2)
		mentions(t, rows.WriteText(r.ctx, filepath.Join(parent, "out")), "cannot see the output", r.Address(0), parent)
	})
}

func TestAnInputThatChangesBeforeRecoveryIsAnError(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 2)
	input := writeFile(t, r.b.path("input"), "a\nb\n")
	rows := traced(r.b, "read", r.e.Text(input)).Repartition(2)
	collect(t, rows)
	writeFile(t, input, "a\nb\nc\n")
	r.Kill(r.b.visits("read")[0].node)
	_, err := rows.Count(r.ctx)
	mentions(t, err, input, "changed")
}

func TestACounterIsExactAfterATaskFailsBehindACache(t *testing.T) {
	t.Parallel()
	r := start(t, 2)
	b, rows := r.b, r.e.Counter("rows")
	failsOnce := counted(rows, r.e.Range(100, 4)).Cache().MapPartitions(func(task *brasa.Task, in iter.Seq[int], emit func(int)) error {
		for i := range in {
			emit(i)
		}
		if task.Partition() == 2 && b.first("failure") {
			return errUnlucky
		}
		return nil
	})
	same(t, "rows", collect(t, failsOnce.SortBy(func(i int) int { return i })), numbers(100))
	equal(t, "failed tasks", r.e.Tasks().Failed, 1)
	equal(t, "counter", rows.Value(), 100)
}

func TestACounterIsExactAfterEviction(t *testing.T) {
	long(t)
	t.Parallel()
	const n = 1 << 20
	r := start(t, 2, brasa.Memory(1<<20))
	rows := r.e.Counter("rows")
	cached := counted(rows, traced(r.b, "source", r.e.Range(n, 4))).CacheIn(brasa.MemoryOnly)
	for range 2 {
		sum, err := cached.Reduce(r.ctx, add)
		succeed(t, err)
		equal(t, "sum", sum, n*(n-1)/2)
	}
	if len(r.b.visits("source")) <= 4 {
		t.Error("nothing was evicted")
	}
	equal(t, "counter", rows.Value(), n)
}
