//go:build unix

package cluster_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestShufflesOutOfReachLeaveTheNodes(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	for range 3 {
		n, err := r.e.Range(200_000, 2).Repartition(2).Count(r.ctx)
		succeed(t, err)
		equal(t, "rows", n, 200_000)
	}
	await(t, "the node has no shuffle file", func() bool { return len(r.ShuffleFiles(0)) == 0 })
}

func TestATaskThatChangedCapturedDataCachesNothing(t *testing.T) {
	t.Parallel()
	r, seen := start(t, 2), map[int]bool{}
	rows := r.e.Slice([]int{0, 1, 0, 1}, 2).Filter(func(i int) bool {
		alias := seen
		before := alias[i]
		alias[i] = true
		return !before
	}).Cache()
	for range 4 {
		if got, err := rows.Collect(r.ctx); err == nil {
			t.Fatalf("got %v and no refusal", got)
		}
	}
}

func TestARunKeepsItsStagesOnlyIfItIsAbandoned(t *testing.T) {
	long(t)
	t.Parallel()
	r := startNodes(t, 1)
	for name, wantKept := range map[string]bool{"closed": false, "abandoned": true} {
		dir := t.TempDir()
		e := r.Engine(brasa.Resume(name), brasa.Checkpoints(dir))
		collect(t, e.Range(10, 2).Repartition(2))
		_, err := e.Range(1, 1).TryMap(func(int) (int, error) { return 0, errFirst }).Count(r.ctx)
		equal(t, "an action failed", err != nil, true)
		if wantKept {
			succeed(t, e.Abandon())
		}
		succeed(t, e.Close())
		left, err := os.ReadDir(dir)
		succeed(t, err)
		equal(t, name+" keeps stages", len(left) > 0, wantKept)
	}
}

var errFirst, errSecond = errors.New("invalid"), errors.New("invalid")

type lockedError struct {
	sync.Mutex
	done  chan struct{}
	cause error
}

func (e *lockedError) Error() string { return "locked: " + e.cause.Error() }
func (e *lockedError) Unwrap() error { return e.cause }

func TestErrorsKeepTheirIdentityInAnyWrapper(t *testing.T) {
	t.Parallel()
	r := start(t, 1)
	_, err := r.e.Range(1, 1).TryMap(func(int) (int, error) {
		cause := &fs.PathError{Op: "read", Path: "x", Err: errFirst}
		return 0, &lockedError{done: make(chan struct{}), cause: fmt.Errorf("%s: %w", strings.Repeat("long ", 20_000), cause)}
	}).Count(r.ctx)
	_, found := errors.AsType[*fs.PathError](err)
	same(t, "is the first, is the second, has the path error",
		[]bool{errors.Is(err, errFirst), errors.Is(err, errSecond), found}, []bool{true, false, true})
}
