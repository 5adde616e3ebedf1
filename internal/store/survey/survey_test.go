package survey

import (
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

func on(epoch uint32, nodes ...proto.NodeID) (d proto.Descriptor) {
	for _, node := range nodes {
		d.Voters = append(d.Voters, proto.Replica(node, 1))
	}
	d.Epoch = epoch
	return d
}

func TestShardStates(t *testing.T) {
	type reports = map[proto.NodeID]*proto.ReplicaReport
	says := func(leader proto.NodeID, term, applied uint64) *proto.ReplicaReport {
		return &proto.ReplicaReport{Leader: leader, Term: term, Commit: applied, Applied: applied, Keys: int64(applied)}
	}
	moved := says(1, 1, 9)
	moved.Descriptor = on(2, 1, 2, 4)
	for _, c := range []struct {
		name    string
		reports reports
		last    proto.NodeID // of the targets
		state   string
		leader  proto.NodeID
		keys    int64
		lag     uint64 // of node 1
	}{
		{"well", reports{1: says(2, 1, 7), 2: says(2, 1, 9), 3: says(2, 1, 8)}, 3, OK, 2, 9, 2},
		{"deposed leader", reports{1: says(1, 1, 5), 2: says(2, 2, 9), 3: says(2, 2, 9)}, 3, OK, 2, 9, 4},
		{"leader down", reports{1: says(2, 1, 9), 3: says(2, 1, 9)}, 3, NoLeader, 0, 0, 0},
		{"follower down", reports{1: says(1, 1, 9), 3: says(1, 1, 9)}, 3, Degraded, 1, 9, 0},
		{"alone", reports{1: says(0, 1, 9)}, 3, NoMajority, 0, 0, 0},
		{"moving", reports{1: says(1, 1, 9), 2: says(1, 1, 9), 3: says(1, 1, 9)}, 4, Moving, 1, 9, 0},
		{"moved, unknown to the directory", reports{1: moved, 2: says(1, 1, 9), 4: says(1, 1, 9)}, 4, OK, 1, 9, 0},
	} {
		listed := proto.Shard{Descriptor: on(1, 1, 2, 3), Targets: []proto.NodeID{1, 2, c.last}}
		s := shardOf(&listed, c.reports, func(n proto.NodeID) bool { return c.reports[n] != nil })
		if s.State != c.state || s.Leader != c.leader || s.Keys != c.keys || s.Replicas[0].Lag != c.lag {
			t.Errorf("%s: %+v", c.name, s)
		}
		if c.state == Moving && !slices.Equal(append(s.Leaving, s.Joining...), []proto.NodeID{3, 4}) {
			t.Errorf("moving from %v to %v", s.Leaving, s.Joining)
		}
	}
}

func TestADrainNamesTheDeadNodeThatItWaitsFor(t *testing.T) {
	m := &proto.Map{Directory: proto.Shard{Descriptor: on(1, 1, 3, 4), Targets: []proto.NodeID{1, 3, 2}}}
	for id := range proto.NodeID(4) {
		m.Nodes = append(m.Nodes, proto.Node{Contact: proto.Contact{ID: id + 1}})
	}
	if err := deadHeir(m, 4); err != nil {
		t.Errorf("with all nodes up: %v", err)
	}
	m.Node(2).Dead = true
	if err := deadHeir(m, 4); err == nil || !strings.Contains(err.Error(), "only node 2") {
		t.Errorf("with node 2 dead: %v", err)
	}
	m.Directory.Descriptor = on(2, 1, 2, 3, 4)
	if err := deadHeir(m, 4); err != nil {
		t.Errorf("with a dead node that has its replica: %v", err)
	}
}

func TestHotspots(t *testing.T) {
	for _, c := range []struct {
		rates []float64
		hot   bool
		times float64
	}{
		{[]float64{0, 0, 0, 800}, true, 4},
		{[]float64{100, 900}, true, 1.8},
		{[]float64{100, 100, 100, 300}, false, 2},
		{[]float64{0, 0, 0, 8}, false, 4},
		{[]float64{9000}, false, 1},
	} {
		var shards []*Shard
		for _, rate := range c.rates {
			shards = append(shards, &Shard{State: OK, Leader: 1, Load: Load{Writes: rate}})
		}
		s := Status{Collections: []*Collection{collectionOf(&proto.Collection{Shards: make([]proto.Shard, 1)}, shards)}}
		if busy, _ := s.Hottest(1); len(busy) != 1 || busy[0].Hotspot != c.hot || busy[0].Times != c.times {
			t.Errorf("%v: %+v", c.rates, busy)
		}
	}
}
