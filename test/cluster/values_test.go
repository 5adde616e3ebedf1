//go:build unix

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestAPlainBinaryAskedForAClusterNamesBrasaBuild(t *testing.T) {
	long(t)
	t.Parallel()
	r, binary := startNodes(t, 1), filepath.Join(t.TempDir(), "plain")
	if output, err := exec.Command("go", "build", "-o", binary, "./testdata/plain").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	run := func(env ...string) (string, error) {
		cmd := exec.CommandContext(r.ctx, binary)
		cmd.Env = append([]string{"TMPDIR=" + t.TempDir()}, env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	output, err := run()
	succeed(t, err)
	equal(t, "output in one process", output, "started\n10\n")
	for _, env := range [][]string{r.Env(), {"BRASA_WORKERS=2"}} {
		if output, err := run(env...); err == nil || !strings.Contains(output, "brasa build") || strings.Contains(output, "started") {
			t.Errorf("with %s it ended with %v, and printed:\n%s", env[0], err, output)
		}
	}
}

func TestWhatCannotTravelIsRefusedBeforeAnyTask(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	var (
		results = make(chan int, 100)
		guard   sync.Mutex
		total   int
	)
	functions := map[string]func(int) int{
		"results": func(i int) int { results <- i; return i },
		"guard":   func(i int) int { guard.Lock(); defer guard.Unlock(); return i },
		"total":   func(i int) int { total += i; return i },
	}
	// Sorts and joins run tasks while they are planned, to sample and to measure.
	self := func(i int) int { return i }
	upstreams := map[string]func() brasa.Dataset[int]{
		"nothing": func() brasa.Dataset[int] { return r.e.Range(100, 4) },
		"a sort":  func() brasa.Dataset[int] { return r.e.Range(100, 4).SortBy(self) },
		"a join": func() brasa.Dataset[int] {
			return r.e.Range(100, 4).KeyBy(self).Join(r.e.Range(50, 2).KeyBy(self), func(k, _, _ int) int { return k }).Values()
		},
	}
	for variable, f := range functions {
		for name, upstream := range upstreams {
			t.Run(variable+" after "+name, func(t *testing.T) {
				launched := r.e.Tasks().Launched
				_, err := upstream().Map(f).Repartition(2).Count(r.ctx)
				mentions(t, err, variable, "values_test.go:")
				equal(t, "tasks", r.e.Tasks().Launched-launched, 0)
			})
		}
	}
	same(t, "rows of a later job", collect(t, r.e.Range(10, 2)), numbers(10))
}

// scale is set by tests that do not run in parallel.
var scale int

func scaled(i int) int { return i * scale }

// eachVariable runs a test with a function that multiplies by a variable, of each kind.
func eachVariable(t *testing.T, test func(t *testing.T, set func(int), times func(int) int)) {
	t.Run("captured", func(t *testing.T) {
		factor := 0
		test(t, func(n int) { factor = n }, func(i int) int { return i * factor })
	})
	t.Run("package", func(t *testing.T) { test(t, func(n int) { scale = n }, scaled) })
}

func TestValuesAreReadWhenAnActionStarts(t *testing.T) {
	r := start(t, 2)
	eachVariable(t, func(t *testing.T, set func(int), times func(int) int) {
		set(1)
		rows := r.e.Range(40, 4).Map(times)
		for factor := 2; factor <= 4; factor++ {
			set(factor)
			same(t, "rows", collect(t, rows), multiples(40, factor))
		}

		b := board(t.TempDir())
		wait := collecting(t, gated(b, "map", 0, rows))
		b.await(t, "map", 2)
		set(5)
		b.open("map")
		same(t, "rows, of which half were begun after a change", wait(), multiples(40, 4))
	})
}

func TestRecoveryUsesTheValuesOfTheRoundThatWasLost(t *testing.T) {
	r := start(t, 2)
	stores := map[string]func(brasa.Dataset[int]) brasa.Dataset[int]{
		"cache":   func(d brasa.Dataset[int]) brasa.Dataset[int] { return d.Cache() },
		"shuffle": func(d brasa.Dataset[int]) brasa.Dataset[int] { return d.Repartition(4) },
	}
	eachVariable(t, func(t *testing.T, set func(int), times func(int) int) {
		b, last := board(t.TempDir()), map[string]brasa.Dataset[int]{}
		for name, store := range stores {
			rows := r.e.Range(40, 4)
			for _, factor := range []int{2, 3, 5} {
				set(factor)
				rows = store(traced(b, fmt.Sprint(name, factor), rows.Map(times)))
				collect(t, rows)
			}
			last[name] = rows
		}
		set(7)
		r.Restart(1)
		for name, rows := range last {
			// The last Map shows that one task can need the old value and the new.
			same(t, "rows from a "+name, sorted(collect(t, rows.Map(times))), multiples(40, 2*3*5*7))
			if len(b.visits(name+"2")) <= 4 {
				t.Errorf("the first round's %s was not computed again", name)
			}
		}
		r.awaitTasksOn(t, 1)
	})
}

// awaitTasksOn returns when the engine uses a node that has joined.
func (r rig) awaitTasksOn(t *testing.T, node int) {
	t.Helper()
	b := board(t.TempDir())
	await(t, fmt.Sprint("a task has run on node ", node), func() bool {
		collect(t, traced(b, "probe", r.e.Range(r.Len(), r.Len())))
		return len(b.visits("probe").on(node)) > 0
	})
}

func TestACacheKeepsItsValuesUntilUnpersist(t *testing.T) {
	r := start(t, 2)
	eachVariable(t, func(t *testing.T, set func(int), times func(int) int) {
		set(2)
		rows := r.e.Range(40, 4).Map(times).Cache()
		collect(t, rows)
		set(3)
		same(t, "cached rows", collect(t, rows), multiples(40, 2))
		rows.Unpersist()
		same(t, "rows after Unpersist", collect(t, rows), multiples(40, 3))
		set(4)
		same(t, "rows of the next action", collect(t, rows), multiples(40, 4))
	})
}

// written is how many bytes this process has written, to sockets too.
func written(t *testing.T) (bytes int) {
	text, _ := os.ReadFile("/proc/self/io") // then nothing is scanned
	var read int
	if _, err := fmt.Sscanf(string(text), "rchar: %d\nwchar: %d", &read, &bytes); err != nil || bytes == 0 {
		t.Skip("this system does not count the bytes that a process writes")
	}
	return bytes
}

func TestALargeValueCrossesOnceForEachNode(t *testing.T) {
	long(t)
	const nodes, entries, size = 2, 1 << 19, 8 << 19
	r := start(t, nodes)
	lookups := map[string]func(table []int) func(int) int{
		"captured": func(table []int) func(int) int { return func(i int) int { return table[i] } },
		"Broadcast": func(table []int) func(int) int {
			shared := r.e.Broadcast(table)
			clear(table) // it took a copy
			return func(i int) int { return shared.Value()[i] }
		},
	}
	for name, lookup := range lookups {
		t.Run(name, func(t *testing.T) {
			factor := 1<<40 + len(name) // so that no entry is short, and no two tables are equal
			find, began := lookup(multiples(entries, factor)), written(t)
			for round := range 4 {
				rows := r.e.Range(60, 6).Map(func(i int) int { return find(i+round) - round*factor })
				same(t, "rows", collect(t, rows), multiples(60, factor))
			}
			if sent := written(t) - began; sent < nodes*size/2 || sent > nodes*size*3/2 {
				t.Errorf("24 tasks on %d nodes took %d bytes, for a value of %d", nodes, sent, size)
			}
		})
	}
}

func TestAChangeInsideALargeValueIsSeenByTheNextAction(t *testing.T) {
	t.Parallel()
	r, table := start(t, 1), numbers(1<<18)
	rows := r.e.Range(1, 1).Map(func(int) int { return table[len(table)/2] })
	collect(t, rows)
	table[len(table)/2] = -1
	same(t, "rows", collect(t, rows), []int{-1})
}
