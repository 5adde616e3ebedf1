package directory

import (
	"bytes"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// A node is hot if its leaders' load is this much above its share.
	hotNode = 1.25
	// A shard is hot if its load is this much above the mean of its collection's others.
	hotShard = 2
	// leaderPause lets the rates catch up with one move before the next.
	leaderPause = 3 * time.Second
)

func (led leaders) load(s *proto.Shard) float64 {
	if r := led[s.ID]; r != nil {
		return r.Reads + r.Writes
	}
	return 0
}

// splitShards splits those that are too large, and hot ones whose load a split would divide.
// Shards never merge, so load may use only half of the cluster's limit.
func (k *Keeper) splitShards(m *proto.Map, led leaders) {
	count := countShards(m)
	for _, c := range m.Collections {
		total := 0.0
		for i := range c.Shards {
			total += led.load(&c.Shards[i])
		}
		for i := range c.Shards {
			s := &c.Shards[i]
			r, load := led[s.ID], led.load(s)
			if r == nil || s.Split != nil || !bytes.Equal(r.End, s.End) {
				continue
			}
			var at proto.Position
			hot := load*float64(len(c.Shards)-1) >= hotShard*(total-load) || len(c.Shards) < len(m.Nodes)
			if r.Bytes > k.policy.SplitSize {
				at = r.BySize
			} else if hot && load >= k.policy.SplitRate && count < proto.MaxShards/2 {
				at = r.ByLoad
			}
			if at != nil && s.Contains(at) && splitAt(m, c, at) == nil {
				count++
			}
		}
	}
}

// moveLeader has the hottest node give up the leadership that evens the load most.
func (k *Keeper) moveLeader(m *proto.Map, led leaders, reports map[proto.NodeID]*proto.Report, now time.Time) {
	if now.Sub(k.moved) < leaderPause {
		return
	}
	loads := map[proto.NodeID]float64{} // for each unit of weight
	var total, weights float64
	for _, n := range m.Nodes {
		if reports[n.ID] != nil && !n.Draining {
			loads[n.ID] = 0
			weights += n.Weight
		}
	}
	for c, s := range m.Shards {
		if _, counted := loads[s.Leader]; counted && c != nil {
			loads[s.Leader] += led.load(s) / m.Node(s.Leader).Weight
			total += led.load(s)
		}
	}
	hottest := slices.MaxFunc(m.Nodes, func(a, b proto.Node) int { return int(loads[a.ID] - loads[b.ID]) })
	peak := loads[hottest.ID]
	if peak*hottest.Weight < k.policy.SplitRate/4 || peak < hotNode*total/weights {
		return
	}
	var shard *proto.Shard
	var to proto.NodeID
	best := 0.9 * peak // a smaller gain is not worth a move
	for c, s := range m.Shards {
		if c == nil || s.Leader != hottest.ID || !s.Settled() {
			continue
		}
		for _, node := range s.Targets {
			if load, up := loads[node]; up && node != hottest.ID {
				if after := max(peak-led.load(s)/hottest.Weight, load+led.load(s)/m.Node(node).Weight); after < best {
					shard, to, best = s, node, after
				}
			}
		}
	}
	if shard != nil {
		shard.Prefer, k.moved = to, now
	}
}
