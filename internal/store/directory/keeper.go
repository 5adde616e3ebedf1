package directory

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Policy holds the thresholds that the directory acts on. Zero values are the defaults.
type Policy struct {
	// ReplaceAfter is how long a node may be silent before its replicas are made elsewhere.
	ReplaceAfter time.Duration
	// SplitSize is the bytes of keys and values at which a shard splits.
	SplitSize int64
	// SplitRate is the keys a second, read and written, from which a shard may split.
	SplitRate float64
	// StageLife is how long a hidden collection lasts without being renewed.
	StageLife time.Duration
}

// The defaults of a Policy.
const (
	DefaultReplaceAfter = time.Minute
	DefaultSplitSize    = 256 << 20
	DefaultSplitRate    = 2000
)

// dropGrace is how long a drop waits for a shard that cannot be fenced.
const dropGrace = 5 * time.Second

// A Keeper is the memory of one term as the directory's leader. A new leader starts all its
// clocks afresh, which only delays what they trigger.
type Keeper struct {
	policy  Policy
	seen    map[proto.NodeID]time.Time
	waiting map[proto.CollectionID]time.Time // since a hidden one was renewed, or a closing one first seen
	moved   time.Time                        // a leader, for its load
	placed  string                           // what the targets were last worked out from
}

// NewKeeper returns a Keeper.
func NewKeeper(p Policy) *Keeper {
	p.ReplaceAfter, p.StageLife = cmp.Or(p.ReplaceAfter, DefaultReplaceAfter), cmp.Or(p.StageLife, time.Minute)
	p.SplitSize, p.SplitRate = cmp.Or(p.SplitSize, DefaultSplitSize), cmp.Or(p.SplitRate, DefaultSplitRate)
	return &Keeper{policy: p, seen: map[proto.NodeID]time.Time{}, waiting: map[proto.CollectionID]time.Time{}}
}

// leaders has the report of each shard's leader.
type leaders map[proto.ShardID]*proto.ReplicaReport

// Tend brings m up to date with the reports of the nodes that answered, and acts on them.
func (k *Keeper) Tend(m *proto.Map, reports map[proto.NodeID]*proto.Report, now time.Time) {
	led := leaders{}
	for node, report := range reports {
		for i := range report.Replicas {
			if r := &report.Replicas[i]; r.Leader == node && (led[r.ID] == nil || led[r.ID].Term < r.Term) {
				led[r.ID] = r
			}
		}
	}
	k.tendNodes(m, reports, now)
	absorb(&m.Directory, led[m.Directory.ID])
	for _, c := range slices.Clone(m.Collections) {
		for i := 0; i < len(c.Shards); i++ {
			r := led[c.Shards[i].ID]
			if s := &c.Shards[i]; r != nil && s.Split != nil && bytes.Equal(r.End, s.Split.At) {
				c.FinishSplit(i)
			}
			absorb(&c.Shards[i], r)
		}
		k.retire(m, c, led, now)
	}
	maps.DeleteFunc(k.waiting, func(id proto.CollectionID, _ time.Time) bool { return m.Collection(id) == nil })
	if basis := fmt.Sprint(m.Nodes, m.NextShard, countShards(m)); basis != k.placed {
		place(m)
		k.placed = basis
	}
	k.splitShards(m, led)
	k.moveLeader(m, led, reports, now)
}

// Forget says that the map from the last Tend was not stored.
func (k *Keeper) Forget() { k.placed = "" }

func absorb(s *proto.Shard, r *proto.ReplicaReport) {
	if r == nil || r.Epoch < s.Epoch || !bytes.Equal(r.End, s.End) {
		return
	}
	s.Fresh = s.Fresh && r.Epoch == s.Epoch
	s.Descriptor, s.Leader = r.Descriptor, r.Leader
}

func (k *Keeper) tendNodes(m *proto.Map, reports map[proto.NodeID]*proto.Report, now time.Time) {
	for i := range m.Nodes {
		n := &m.Nodes[i]
		if report := reports[n.ID]; report != nil {
			k.seen[n.ID], n.Dead = now, false
			if report.Boot > n.Boot {
				n.Contact = report.Contact
			}
		} else if k.seen[n.ID].IsZero() {
			k.seen[n.ID] = now
		} else if now.Sub(k.seen[n.ID]) > k.policy.ReplaceAfter {
			n.Dead = true
		}
	}
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n proto.Node) bool {
		if !n.Draining || m.Directory.Votes(n.ID) || reports[n.ID] != nil && reports[n.ID].Held > 0 {
			return false
		}
		for c, s := range m.Shards {
			if c != nil && s.On(n.ID) != 0 || slices.Contains(s.Targets, n.ID) {
				return false
			}
		}
		return true
	})
}

// retire removes a hidden collection whose loader is gone, and a closing one once it is fenced.
func (k *Keeper) retire(m *proto.Map, c *proto.Collection, led leaders, now time.Time) {
	if !c.Hidden && !c.Closing || succeeds(m, c) {
		delete(k.waiting, c.ID)
		return
	}
	if k.waiting[c.ID].IsZero() {
		k.waiting[c.ID] = now
	}
	waited := now.Sub(k.waiting[c.ID])
	open := slices.ContainsFunc(c.Shards, func(s proto.Shard) bool { return led[s.ID] == nil || !led[s.ID].Fenced })
	if c.Hidden && waited > k.policy.StageLife || c.Closing && (!open || c.Successor == 0 && waited > dropGrace) {
		if remove(m, c.ID); c.Successor != 0 {
			m.Collection(c.Successor).Hidden = false
			delete(k.waiting, c.Successor)
		}
	}
}
