package directory

import (
	"cmp"
	"slices"

	"github.com/brasa-engine/brasa/internal/ring"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// staying returns the nodes that are not draining.
func staying(m *proto.Map) []proto.Node {
	return slices.DeleteFunc(slices.Clone(m.Nodes), func(n proto.Node) bool { return n.Draining })
}

// place gives every shard its targets.
func place(m *proto.Map) {
	var live []ring.Node
	var dead []proto.NodeID
	for _, n := range staying(m) {
		if n.Dead {
			dead = append(dead, n.ID)
		} else {
			live = append(live, ring.Node{ID: uint32(n.ID), Weight: n.Weight, Zone: n.Zone})
		}
	}
	if len(live) == 0 {
		return
	}
	// The directory is so small that it takes no part in the balance.
	directory := []proto.Shard{m.Directory}
	retarget(directory, ring.Place(live, []ring.Set{asSet(directory, 0)})[0], defaultReplicas, dead)
	m.Directory = directory[0]

	sets := make([]ring.Set, len(m.Collections))
	for i, c := range m.Collections {
		sets[i] = asSet(c.Shards, c.Replicas)
	}
	for i, holders := range ring.Place(live, sets) {
		retarget(m.Collections[i].Shards, holders, sets[i].Replicas, dead)
	}
}

func asSet(shards []proto.Shard, replicas int) ring.Set {
	set := ring.Set{Replicas: cmp.Or(replicas, defaultReplicas), Shards: make([]ring.Shard, len(shards))}
	for i, s := range shards {
		set.Shards[i].ID = uint64(s.ID)
		for _, node := range s.Targets {
			set.Shards[i].Holders = append(set.Shards[i].Holders, uint32(node))
		}
	}
	return set
}

// retarget keeps a dead node as a target where no live one can take its place. It may return,
// and a smaller group would survive no more failures.
func retarget(shards []proto.Shard, holders [][]uint32, replicas int, dead []proto.NodeID) {
	for i := range shards {
		s := &shards[i]
		targets := make([]proto.NodeID, 0, replicas)
		for _, node := range holders[i] {
			targets = append(targets, proto.NodeID(node))
		}
		if !slices.Contains(targets, s.Prefer) {
			s.Prefer = 0
		}
		for _, node := range slices.Concat(s.Targets, dead) {
			if len(targets) < replicas && slices.Contains(dead, node) && !slices.Contains(targets, node) {
				targets = append(targets, node)
			}
		}
		s.Targets = targets
	}
}
