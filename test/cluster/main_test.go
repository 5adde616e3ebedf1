//go:build unix

// Package cluster_test checks what is promised of a cluster, through the public API and with real
// processes. Tasks meet the test on a board, so each fault comes at a known point of a job.
package cluster_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// hang is how long anything may take before it is taken to hang.
const hang = time.Minute

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == programArgument {
		brasa.Main(program)
		return
	}
	brasatest.Main(m)
}

// A rig is a test's cluster, with one engine and a board.
type rig struct {
	*brasatest.Cluster
	ctx context.Context
	e   *brasa.Engine
	b   board
}

// start makes a rig in which nothing happens by the clock: no node times out, and no task gets a
// backup unless the options ask for it. So tasks can be counted exactly.
func start(t *testing.T, nodes int, options ...brasa.Option) rig {
	t.Helper()
	r := startNodes(t, nodes, brasatest.Timeout(hang))
	r.e = r.Engine(append([]brasa.Option{brasa.BackupTasks(false)}, options...)...)
	return r
}

// startNodes makes a rig without an engine.
func startNodes(t *testing.T, nodes int, options ...brasatest.Option) rig {
	t.Helper()
	b := board(t.TempDir()) // first, so that it outlasts the tasks
	return rig{Cluster: brasatest.Start(t, nodes, options...), ctx: bounded(t), b: b}
}

// long leaves a test out of -short.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes long")
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), hang)
	t.Cleanup(cancel)
	return ctx
}

func inProcess(t *testing.T, options ...brasa.Option) *brasa.Engine {
	t.Helper()
	e, err := brasa.Open(t.Context(), append([]brasa.Option{brasa.Workers(0)}, options...)...)
	succeed(t, err)
	t.Cleanup(func() { succeed(t, e.Close()) })
	return e
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func same[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < len(got) && i < len(want) && got[i] == want[i] {
		i++
	}
	t.Errorf("%s: got %d, want %d; from index %d got %v, want %v", what, len(got), len(want), i,
		got[i:min(i+12, len(got))], want[i:min(i+12, len(want))])
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hang); !done(); time.Sleep(poll) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func collect[T any](t *testing.T, d brasa.Dataset[T]) []T {
	t.Helper()
	rows, err := d.Collect(bounded(t))
	succeed(t, err)
	return rows
}

// background starts an action, and returns what waits for its error.
func background(t *testing.T, action func() error) (wait func() error) {
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = action()
	}()
	t.Cleanup(func() {
		if <-done; t.Failed() { // the test's context has ended by then
			t.Log("the action in the background gave:", err)
		}
	})
	return func() error {
		<-done
		return err
	}
}

// collecting starts to collect d, and returns what waits for the rows.
func collecting[T any](t *testing.T, d brasa.Dataset[T]) (wait func() []T) {
	var rows []T
	ctx := bounded(t)
	ended := background(t, func() (err error) {
		rows, err = d.Collect(ctx)
		return err
	})
	return func() []T {
		t.Helper()
		succeed(t, ended())
		return rows
	}
}

// numbers is what Range gives.
func numbers(n int) []int { return multiples(n, 1) }

func multiples(n, factor int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i * factor
	}
	return all
}

func sorted(rows []int) []int { return slices.Sorted(slices.Values(rows)) }

func add(a, b int) int { return a + b }
