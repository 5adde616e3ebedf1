package main

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

type fault struct {
	name  string
	lasts bool
	// strike returns how to end the fault, or nil if the node offered nothing to hit.
	strike func(target) (undo, error)
}

type undo func() error

func nothingToUndo() error { return nil }

type target struct {
	ctx  context.Context
	bed  *testbed.Bed
	node *testbed.Node
	rand *rand.Rand
}

var (
	outages = []fault{
		{"SIGKILL of a node", true, func(t target) (undo, error) { return t.kill(t.node.Index > 0) }},
		{"SIGKILL of the coordinator", true, func(t target) (undo, error) { return t.kill(t.node.Index == 0) }},
		{"SIGSTOP of a node and its executors", true, func(t target) (undo, error) { return freeze(t.node.Machine()) }},
		{"SIGSTOP of executors", true, func(t target) (undo, error) { return freeze(t.node.Executors()) }},
	}
	partitions = []fault{
		{"node cut off from the drivers", true, func(t target) (undo, error) { return t.cut(t.bed.Network.Drivers()) }},
		{"node cut off from a node", true, func(t target) (undo, error) { return t.cut(t.peers()[t.rand.IntN(len(t.peers()))]) }},
		{"node cut off from all nodes", true, func(t target) (undo, error) { return t.cut(t.peers()...) }},
		{"node cut off from all", true, func(t target) (undo, error) { return t.cut(append(t.peers(), t.bed.Network.Drivers())...) }},
	}
	mishaps = []fault{
		{"SIGKILL of executors", false, killExecutors},
		{"shuffle files corrupted", false, func(t target) (undo, error) { return t.damage(flipBit) }},
		{"shuffle files cut short", false, func(t target) (undo, error) { return t.damage(os.Truncate) }},
		{"shuffle files deleted", false, func(t target) (undo, error) {
			return t.damage(func(path string, _ int64) error { return os.Remove(path) })
		}},
	}
)

func (t target) kill(suits bool) (undo, error) {
	if !suits {
		return nil, nil
	}
	return func() error { return t.node.Start(t.ctx) }, t.node.Kill()
}

func killExecutors(t target) (undo, error) {
	if !t.node.KillExecutors() {
		return nil, nil
	}
	return nothingToUndo, nil
}

func freeze(f testbed.Freezer) (undo, error) {
	if !f.Freeze() {
		return nil, nil
	}
	return func() error { f.Thaw(); return nil }, nil
}

func (t target) peers() (hosts []int) {
	for _, n := range t.bed.Nodes {
		if n != t.node {
			hosts = append(hosts, n.Index)
		}
	}
	return hosts
}

func (t target) cut(from ...int) (undo, error) {
	link := func(up bool) error { return t.bed.Network.Link(up, t.node.Index, from...) }
	return func() error { return link(true) }, link(false)
}

// damage harms the newest files, which are the likeliest to be read, each at a random offset.
func (t target) damage(harm func(path string, offset int64) error) (done undo, _ error) {
	paths := t.node.ShuffleFiles()
	for _, path := range paths[:min(len(paths), 1+t.rand.IntN(8))] {
		info, err := os.Stat(path)
		if err == nil {
			err = harm(path, t.rand.Int64N(max(info.Size(), 1)))
		}
		if err == nil {
			done = nothingToUndo
		} else if !errors.Is(err, fs.ErrNotExist) { // its shuffle may just have been dropped
			return nil, err
		}
	}
	return done, nil
}

func flipBit(path string, offset int64) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var b [1]byte
	if _, err = f.ReadAt(b[:], offset); err == nil {
		b[0] ^= 1 << (offset % 8)
		_, err = f.WriteAt(b[:], offset)
	}
	return errors.Join(err, f.Close())
}
