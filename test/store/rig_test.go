//go:build unix

package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

// A rig is a cluster in this process whose network, disks and power a test controls.
type rig struct {
	*storetest.Cluster
	t *testing.T

	// Each counts how often its fault has fired.
	dropped, repeated, delayed, lostReplies, diskErrors atomic.Int64

	mu      sync.Mutex
	random  *rand.Rand
	cut     func(from proto.NodeID, to int) bool
	noisy   bool
	lossy   bool
	failing map[int]syscall.Errno
	trap    string   // a step at which the next node loses power
	sprung  chan int // that node
}

func newRig(t *testing.T, nodes int, configure ...func(int, *daemon.Config)) *rig {
	r := &rig{t: t, random: rand.New(rand.NewPCG(*seed, 99)), failing: map[int]syscall.Errno{}, sprung: make(chan int, 1)}
	r.Cluster = storetest.Start(t, nodes, append(configure, func(i int, c *daemon.Config) {
		c.Store.Memory = 2 << 20 // so that logs are trimmed, and the journal has checkpoints
		c.FS = &faultyDisk{c.FS, func(kind syscall.Errno) error { return r.diskError(i, kind) }}
		faults := &c.Store.Faults
		faults.Deliver = func(from proto.NodeID, deliver func()) { r.deliver(from, i, deliver) }
		faults.Step = func(name string) { r.step(i, name) }
		faults.LoseReply = r.loseReply
	})...)
	r.Router = r.NewRouter(storetest.Patience)
	return r
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) intN(n int) (i int) {
	r.set(func() { i = r.random.IntN(n) })
	return i
}

func (r *rig) deliver(from proto.NodeID, to int, deliver func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch luck := r.random.IntN(100); {
	case r.cut != nil && r.cut(from, to) || r.noisy && luck < 10:
		r.dropped.Add(1)
	case r.noisy && luck < 20:
		r.repeated.Add(1)
		deliver()
		time.AfterFunc(time.Duration(r.random.IntN(300))*time.Millisecond, deliver)
	case r.noisy && luck < 35:
		r.delayed.Add(1)
		time.AfterFunc(time.Duration(r.random.IntN(40))*time.Millisecond, deliver)
	default:
		deliver()
	}
}

func (r *rig) loseReply(call *proto.Call) (lost bool) {
	r.set(func() {
		lost = r.lossy && call.Kind.Writes() && call.Reply.Status == proto.Done && r.random.IntN(3) == 0
	})
	if lost {
		r.lostReplies.Add(1)
	}
	return lost
}

func (r *rig) diskError(node int, kind syscall.Errno) (err error) {
	r.set(func() {
		if r.failing[node] == kind {
			r.diskErrors.Add(1)
			err = kind
		}
	})
	return err
}

// A faultyDisk can fail the writes of Pebble's log with ENOSPC, and its syncs with EIO.
type faultyDisk struct {
	vfs.FS
	fail func(syscall.Errno) error
}

func (d faultyDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, ".log") {
		return file, err
	}
	return faultyFile{file, d.fail}, nil
}

func (d faultyDisk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.ReuseForWrite(old, name, category)
	return faultyFile{file, d.fail}, err
}

type faultyFile struct {
	vfs.File
	fail func(syscall.Errno) error
}

func (f faultyFile) Write(p []byte) (int, error) {
	if err := f.fail(syscall.ENOSPC); err != nil {
		return 0, err
	}
	return f.File.Write(p)
}

func (f faultyFile) SyncData() error {
	if err := f.fail(syscall.EIO); err != nil {
		return err
	}
	return f.File.SyncData()
}

func (r *rig) step(node int, name string) {
	caught := false
	r.set(func() {
		if caught = r.trap == name; caught {
			r.trap = ""
		}
	})
	if !caught {
		return
	}
	if r.CutPower(node, 50*r.intN(3)) {
		r.sprung <- node
	} else {
		r.set(func() { r.trap = name })
	}
}

// crashAt has the first node that reaches a step during cause lose power there, and restarts it.
func (r *rig) crashAt(step string, cause func()) {
	r.t.Helper()
	r.set(func() { r.trap = step })
	cause()
	select {
	case node := <-r.sprung:
		r.Crash(node, 0)
		r.Restart(node)
	case <-time.After(storetest.Patience):
		r.t.Fatalf("no node reached the step %q", step)
	}
}

func (r *rig) id(node int) (id proto.NodeID) {
	if d := r.Node(node); d != nil {
		id, _ = d.Store().View()
	}
	return id
}

func (r *rig) order(order proto.Order) *proto.Map {
	r.t.Helper()
	m, err := r.Router.Order(r.t.Context(), order)
	if err != nil {
		r.t.Fatal(err)
	}
	return m
}

// leader returns the number of the node that takes itself for the leader of a shard.
func (r *rig) leader(shard func(*proto.Map) *proto.Shard) (node int) {
	r.t.Helper()
	await(r.t, "a leader", func() error {
		for node = range r.Size() {
			if d := r.Node(node); d != nil {
				if self, m := d.Store().View(); m != nil && shard(m) != nil && shard(m).Leader == self {
					return nil
				}
			}
		}
		return errors.New("there is none")
	})
	return node
}

func directory(m *proto.Map) *proto.Shard { return &m.Directory }

// ranged returns the shard of the ranged collection that has the first register.
func ranged(m *proto.Map) *proto.Shard {
	if c := m.Named("ranged"); c != nil {
		return &c.Shards[c.Find(c.Position([]byte("register-0")))]
	}
	return nil
}

// isolate cuts a node off from its peers, in the directions given. Clients still reach it.
func (r *rig) isolate(node int, outbound, inbound bool) {
	id := r.id(node)
	r.set(func() {
		r.cut = func(from proto.NodeID, to int) bool { return outbound && from == id || inbound && to == node }
	})
}

func (r *rig) heal() { r.set(func() { r.cut, r.noisy, r.lossy = nil, false, false }) }

// split orders a split of the ranged collection.
func (r *rig) split(key string) {
	r.t.Helper()
	await(r.t, "the order to split at "+key, func() error {
		c := r.order(proto.Order{}).Named("ranged")
		_, err := r.Router.Order(r.t.Context(), proto.Order{Split: c.ID, At: c.Position([]byte(key))})
		return err
	})
}

// awaitRemoval waits until a draining node has left the map, and knows it.
func (r *rig) awaitRemoval(node int, id proto.NodeID) {
	r.t.Helper()
	await(r.t, "the node to be removed", func() error {
		if m := r.order(proto.Order{}); m.Node(id) != nil || r.id(node) == id {
			return fmt.Errorf("node %d is a member", id)
		}
		return nil
	})
}

func fired(t *testing.T, name string, count *atomic.Int64) {
	t.Helper()
	await(t, name, func() error {
		if count.Load() == 0 {
			return errors.New("the fault has not fired")
		}
		return nil
	})
}
