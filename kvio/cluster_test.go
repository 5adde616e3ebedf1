//go:build unix

package kvio_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/storetest"
	"github.com/brasa-engine/brasa/kv"
	"github.com/brasa-engine/brasa/kvio"
)

func lastDigit(key int, _ string) (int, int) { return key % 10, 1 }
func add(a, b int) int                       { return a + b }

func TestScansRunBesideTheirShards(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	const n, shards = 20_000, 40
	c := storetest.Start(t, 5)
	e := on(t, c)
	target := kvio.Open[int, string](e, "rows")
	ok(t, target.Write(t.Context(), rows(e, n, 1), kvio.Layout(kv.Layout{Shards: shards, Replicas: 2})))
	once(t, target.All(), model(0, n, 1))
	counts, err := target.All().MapPairs(lastDigit).ReduceByKey(add).Collect(t.Context())
	if err != nil || len(counts) != 10 || counts[0].Value != n/10 {
		t.Fatal(counts, err)
	}
	all, local := e.Counter(kvio.Scans).Value(), e.Counter(kvio.LocalScans).Value()
	if t.Logf("%d of %d scans were local", local, all); all != 2*shards || 10*local < 9*all {
		t.Error("too few")
	}
}

// A trap calls a function at the nth step of some name that any node takes.
type trap struct {
	mu     sync.Mutex
	step   string
	nth    int
	spring func(node int)
}

func (p *trap) configure(i int, c *daemon.Config) {
	c.Store.Faults.Step = func(step string) {
		p.mu.Lock()
		if step == p.step {
			p.nth--
		}
		spring, due := p.spring, step == p.step && p.nth == 0
		if p.mu.Unlock(); due {
			spring(i)
		}
	}
}

func (p *trap) set(step string, nth int, spring func(node int)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.nth, p.spring = step, nth, spring
}

func TestAScanGivesEachRowOnceWhileShardsSplitAndMove(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	t.Parallel()
	const n = 30_000 // several pages for each shard
	var p trap
	c := storetest.Start(t, 2, p.configure)
	e, ctx := open(t, brasa.Slots(1)), t.Context()
	target := kvio.Open[int, string](e, "rows", reach(c)...)
	ok(t, target.Write(ctx, rows(e, n, 1), kvio.Layout(kv.Layout{Shards: 3, Replicas: 1})))
	before := must(c.Router.Current(ctx, "rows"))

	paused, resume, done := make(chan int), make(chan struct{}), make(chan struct{})
	p.set("dumping", 1, func(node int) {
		paused <- node
		<-resume
	})
	go func() {
		defer close(done)
		once(t, target.All(), model(0, n, 1))
	}()
	serving := proto.NodeID(<-paused + 1)
	defer func() {
		close(resume)
		<-done
	}()
	for _, s := range before.Shards {
		must(c.Router.Order(ctx, proto.Order{Split: before.ID, At: proto.At(s.Start.Bucket()+3000, nil)}))
	}
	c.Settle()
	c.Add()
	must(c.Router.Order(ctx, proto.Order{Drain: serving}))
	after := c.Settle().Named("rows")
	for _, s := range after.Shards {
		if len(after.Shards) != 6 || s.On(serving) != 0 {
			t.Fatalf("the shards are %+v", after.Shards)
		}
	}
}

type moment struct {
	step string
	nth  int
}

// moments returns some steps of a write on three nodes, or in a soak all of them.
func moments(some ...moment) (all []moment) {
	if os.Getenv("BRASA_SOAK") == "" {
		return some
	}
	for step, n := range map[string]int{"map stored": 6, "loaded": 24, "fenced": 4} {
		for nth := range n {
			all = append(all, moment{step, nth + 1})
		}
	}
	return all
}

func TestAKilledWriteLeavesTheOldRowsOrTheNew(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	t.Parallel()
	var p trap
	c := storetest.Start(t, 3, p.configure)
	e, ctx, version := on(t, c), t.Context(), 1
	ok(t, writeVersion(ctx, e, version))

	// outcome checks the collection once the directory has finished what it began.
	old := version
	outcome := func(t *testing.T, err error) {
		c.Await("the name to change hands", func() error {
			if m := c.Settle(); m.Named("rows").Closing {
				return errors.New("it is closing")
			}
			return nil
		})
		switch got := stored(t, dial(t, c), "rows"); {
		case maps.Equal(got, model(0, versionRows, version)):
			t.Log("the new rows, after", err)
			old = version
		case err == nil:
			t.Fatal("the write succeeded, and its rows are not there")
		default:
			t.Log("the old rows, after", err)
			same(t, got, model(0, versionRows, old))
		}
	}
	each := func(victim string, some []moment, run func(*testing.T, moment)) {
		for _, at := range some {
			version++
			t.Run(fmt.Sprint(victim, " ", at), func(t *testing.T) { run(t, at) })
		}
	}
	// during returns the node that sprang the trap, and a function that waits for the write.
	during := func(t *testing.T, at moment, spring func(node int), write func() error) (int, func() error) {
		sprung, done := make(chan int, 1), make(chan error, 1)
		p.set(at.step, at.nth, func(node int) {
			spring(node)
			sprung <- node
		})
		go func() { done <- write() }()
		select {
		case node := <-sprung:
			return node, func() error { return <-done }
		case err := <-done:
			select {
			case node := <-sprung:
				return node, func() error { return err }
			case <-time.After(storetest.Patience):
				t.Fatal("the write never came to that step, and ended with", err)
			}
		}
		return 0, nil
	}
	here := func() error { return writeVersion(ctx, e, version) }

	each("driver", moments(moment{"loaded", 10}, moment{"map stored", 1}, moment{"loaded", 1}, moment{"loaded", 24}, moment{"fenced", 1}),
		func(t *testing.T, at moment) {
			killing, kill := context.WithCancel(ctx)
			defer kill()
			cmd := exec.CommandContext(killing, must(os.Executable()))
			cmd.Env = append(os.Environ(), fmt.Sprint(writerVariable, "=", version), "BRASA_CLUSTER="+c.Addresses()[0], "BRASA_TOKEN="+c.Token, "TMPDIR="+t.TempDir())
			_, wait := during(t, at, func(int) { kill() }, cmd.Run)
			outcome(t, wait())
		})

	client := must(rpc.NewClient(c.Token))
	defer client.Close()
	each("executors", moments(moment{"loaded", 8}), func(t *testing.T, at moment) {
		var pids []int
		c.Await("the executors", func() error {
			pids = nil
			for _, address := range c.Addresses() {
				for _, program := range must(client.Status(ctx, address)).Programs {
					if program.PID != 0 && syscall.Kill(program.PID, 0) == nil {
						pids = append(pids, program.PID)
					}
				}
			}
			if len(pids) < 3 {
				return fmt.Errorf("there are %v", pids)
			}
			return nil
		})
		_, wait := during(t, at, func(int) {
			for _, pid := range pids {
				if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
					t.Errorf("executor %d was not there to kill: %v", pid, err)
				}
			}
		}, here)
		ok(t, wait())
		outcome(t, nil)
	})

	each("node", moments(moment{"loaded", 8}, moment{"fenced", 1}), func(t *testing.T, at moment) {
		node, wait := during(t, at, func(node int) { c.CutPower(node, 0) }, here)
		c.Crash(node, 0)
		err := wait()
		c.Restart(node)
		outcome(t, err)
	})
}
