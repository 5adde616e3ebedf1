//go:build unix

package store

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// faults each disturb a cluster of at least three nodes, show that they did, and end.
var faults = map[string]func(*rig, *workload){
	"isolated leader":     func(r *rig, w *workload) { r.partition(w, ranged, true, true) },
	"isolated directory":  func(r *rig, w *workload) { r.partition(w, directory, true, true) },
	"leader is not heard": func(r *rig, w *workload) { r.partition(w, ranged, true, false) },
	"leader hears none":   func(r *rig, w *workload) { r.partition(w, ranged, false, true) },
	"flapping": func(r *rig, _ *workload) {
		r.dropped.Store(0)
		for range 5 {
			r.isolate(r.member(), true, true)
			time.Sleep(time.Duration(50+r.intN(700)) * time.Millisecond)
			r.heal()
			time.Sleep(time.Duration(r.intN(100)) * time.Millisecond)
		}
		fired(r.t, "a dropped packet", &r.dropped)
	},
	"noise": func(r *rig, w *workload) {
		r.set(func() { r.noisy = true })
		r.split(r.randomKey())
		w.progress()
		w.progress()
		fired(r.t, "a dropped packet", &r.dropped)
		fired(r.t, "a repeated packet", &r.repeated)
		fired(r.t, "a late packet", &r.delayed)
		r.heal()
	},
	"lost replies": func(r *rig, w *workload) {
		r.lostReplies.Store(0)
		r.set(func() { r.lossy = true })
		fired(r.t, "a lost reply", &r.lostReplies)
		r.split(r.randomKey()) // before the writes come again
		r.heal()
		w.progress()
	},
	"leader loses power": func(r *rig, w *workload) {
		node := r.leader(ranged)
		r.Crash(node, 50*r.intN(3))
		w.progress()
		r.Restart(node)
	},
	"all lose power": func(r *rig, _ *workload) { r.blackout(50 * r.intN(3)) },
	"failed sync":    func(r *rig, _ *workload) { r.failDisk(r.leader(ranged), syscall.EIO) },
	"full disk":      func(r *rig, _ *workload) { r.failDisk(r.leader(ranged), syscall.ENOSPC) },
	"follower misses a split": func(r *rig, w *workload) {
		leader, node := r.leader(ranged), r.member()
		if node == leader {
			return
		}
		r.Crash(node, 0)
		r.split(r.randomKey())
		r.flood()
		// The new shard needs the vote of a node that has never heard of it.
		r.Restart(node)
		r.Crash(leader, 0)
		w.progress()
		r.Restart(leader)
	},
}

func (r *rig) member() int {
	for {
		if node := r.intN(r.Size()); r.id(node) != 0 {
			return node
		}
	}
}

func (r *rig) randomKey() string {
	if r.intN(2) == 0 {
		return fmt.Sprintf("register-%d", r.intN(registerCount))
	}
	return string(fixedRow(r.intN(fixedRows)).Key)
}

// flood writes more than logs keep for a follower that is away.
func (r *rig) flood() {
	for range 12 {
		op := proto.Op{Verb: proto.Put, Key: []byte("flood"), Value: make([]byte, 128<<10)}
		if err := r.Router.Do(r.t.Context(), "ranged", 0, []proto.Op{op}, make([]proto.Result, 1)); err != nil {
			r.t.Fatal(err)
		}
	}
	time.Sleep(200 * time.Millisecond)
}

func (r *rig) partition(w *workload, shard func(*proto.Map) *proto.Shard, outbound, inbound bool) {
	node := r.leader(shard)
	r.dropped.Store(0)
	r.isolate(node, outbound, inbound)
	await(r.t, "another leader", func() error {
		for other := range r.Size() {
			if d := r.Node(other); d != nil && other != node {
				if self, m := d.Store().View(); m != nil && shard(m).Leader == self {
					return nil
				}
			}
		}
		return errors.New("there is none")
	})
	w.progress()
	fired(r.t, "a dropped packet", &r.dropped)
	r.heal()
}

func (r *rig) blackout(keptPercent int) {
	var down []int
	for node := range r.Size() {
		if r.CutPower(node, keptPercent) {
			down = append(down, node)
		}
	}
	for _, node := range down {
		r.Crash(node, keptPercent)
	}
	for _, node := range down {
		r.Restart(node)
	}
}

// failDisk checks that a node stops, and says why, when its log cannot be written.
func (r *rig) failDisk(node int, op syscall.Errno) {
	r.diskErrors.Store(0)
	r.set(func() { r.failing[node] = op })
	fired(r.t, "an error of the disk", &r.diskErrors)
	ctx := r.Node(node).Store().Context()
	await(r.t, "the store to stop", func() error {
		if cause := context.Cause(ctx); cause == nil || !strings.Contains(cause.Error(), "has stopped") {
			return fmt.Errorf("its cause is %w", cause)
		}
		return nil
	})
	r.Crash(node, 0)
	r.set(func() { delete(r.failing, node) })
	r.Restart(node)
}

func TestFaultsOfNetworkDiskAndPower(t *testing.T) {
	names := slices.Sorted(maps.Keys(faults))
	for part := range 3 {
		t.Run(fmt.Sprint(part), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 3)
			w := startWorkload(t, r.NewRouter, 3)
			for i := part; i < len(names); i += 3 {
				t.Log(names[i])
				faults[names[i]](r, w)
				w.progress()
			}
			w.check()
		})
	}
}

// SIGKILL alone never finds a missing sync, since the system keeps what was written.
func TestPowerLoss(t *testing.T) {
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nodes)
			w := startWorkload(t, r.NewRouter, nodes)
			for _, kept := range []int{0, 50, 100} {
				r.blackout(kept)
				w.progress()
			}
			if nodes == 1 {
				r.failDisk(0, syscall.EIO)
				r.failDisk(0, syscall.ENOSPC)
			}
			w.check()
		})
	}
}

var moveSteps = []string{
	"learner added", "snapshot sending", "snapshot receiving", "snapshot received", "snapshot ingesting",
	"snapshot installed", "promoted", "transferring", "removed", "destroyed", "map stored",
}

// replace drains a node of four, with a crash at a step of that, and starts it as a new one.
func (r *rig) replace(step string) {
	r.t.Helper()
	r.Settle()
	node := r.leader(ranged)
	id := r.id(node)
	r.crashAt(step, func() { go func() { _, _ = r.Router.Order(r.t.Context(), proto.Order{Drain: id}) }() })
	r.awaitRemoval(node, id)
	r.Stop(node)
	r.Restart(node)
}

func TestCrashAtEachStepOfAMove(t *testing.T) {
	steps := moveSteps
	if testing.Short() {
		steps = []string{"snapshot ingesting", "promoted", "destroyed"}
	}
	for steps := range slices.Chunk(steps, 4) {
		t.Run(steps[0], func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 4)
			w := startWorkload(t, r.NewRouter, 3)
			for _, step := range steps {
				t.Log(step)
				r.replace(step)
			}
			w.check()
		})
	}
}

func TestCrashAtEachStepOfASplit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	w := startWorkload(t, r.NewRouter, 3)
	for i, step := range []string{"map stored", "split", "split"} {
		r.Settle()
		c := r.order(proto.Order{}).Named("ranged")
		order := proto.Order{Split: c.ID, At: c.Position(fmt.Appendf(nil, "register-%d", 2*i+1))}
		r.crashAt(step, func() { go func() { _, _ = r.Router.Order(t.Context(), order) }() })
		await(t, "the split", func() error {
			if n := len(r.order(proto.Order{}).Named("ranged").Shards); n != i+2 {
				return fmt.Errorf("%d shards", n)
			}
			return nil
		})
	}
	w.check()
}

func TestAWipedNodeReturnsAsANewOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, replaceAfter(time.Second))
	w := startWorkload(t, r.NewRouter, 3)
	r.Crash(1, 0)
	r.Wipe(1)
	r.Restart(1)
	if id := r.id(1); id != 4 {
		t.Fatalf("it has the ID %d", id)
	}
	await(t, "the old one's replicas to be replaced", func() error {
		for c, s := range r.order(proto.Order{}).Shards {
			if s.Votes(2) || !s.Votes(4) {
				return fmt.Errorf("shard %d of %v has %v", s.ID, c, s.Voters)
			}
		}
		return nil
	})
	r.order(proto.Order{Drain: 2})
	w.check()
}

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak a duration")
	}
	names := slices.Sorted(maps.Keys(faults))
	for end := time.Now().Add(*soak); time.Now().Before(end) && !t.Failed(); *seed++ {
		t.Run(fmt.Sprint("seed ", *seed), func(t *testing.T) {
			r := newRig(t, 4)
			w := startWorkload(t, r.NewRouter, 3)
			for range 12 {
				if i := r.intN(len(names) + 3); i < len(names) {
					t.Log(names[i])
					faults[names[i]](r, w)
				} else if step := moveSteps[r.intN(len(moveSteps))]; step != "snapshot ingesting" { // split shards are too small for that
					t.Log("a crash at: ", step)
					r.replace(step)
				}
			}
			w.check()
		})
		t.Run(fmt.Sprint("processes ", *seed), func(t *testing.T) { killProcesses(t, 3) })
	}
}
