// Package survey puts the nodes' reports together into the state of the whole store.
//
// It needs no majority of anything. What only a shard's leader knows is marked as unknown
// without one, and never passed off as zero. The JSON names are those of brasa kv --json.
package survey

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/ring"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// wait is how long a node may take to report, a second of counting included.
const wait = 3 * time.Second

// A Status is the state of the store, or of some of its collections.
type Status struct {
	Nodes       []*Node       `json:"nodes"`
	ByNode      Spreads       `json:"by_node"` // of those that are up
	Directory   *Shard        `json:"directory"`
	Collections []*Collection `json:"collections"`
}

// A Load is what something holds and serves. Rates are in keys a second.
type Load struct {
	Keys   int64   `json:"keys"`
	Bytes  int64   `json:"bytes"`
	Reads  float64 `json:"reads"`
	Writes float64 `json:"writes"`
	// Exact is false if keys were written since they were counted, or a shard has no leader.
	Exact bool `json:"exact"`
}

// Rate is the reads and writes together.
func (l Load) Rate() float64 { return l.Reads + l.Writes }

func (l *Load) add(m Load) {
	*l = Load{l.Keys + m.Keys, l.Bytes + m.Bytes, l.Reads + m.Reads, l.Writes + m.Writes, l.Exact && m.Exact}
}

// Spreads say how evenly a load is shared.
type Spreads struct {
	Keys   ring.Spread `json:"keys"`
	Bytes  ring.Spread `json:"bytes"`
	Reads  ring.Spread `json:"reads"`
	Writes ring.Spread `json:"writes"`
	Rate   ring.Spread `json:"rate"`
}

func spreads(loads []Load) Spreads {
	return Spreads{
		ring.SpreadOf(loads, func(l Load) float64 { return float64(l.Keys) }),
		ring.SpreadOf(loads, func(l Load) float64 { return float64(l.Bytes) }),
		ring.SpreadOf(loads, func(l Load) float64 { return l.Reads }),
		ring.SpreadOf(loads, func(l Load) float64 { return l.Writes }),
		ring.SpreadOf(loads, Load.Rate),
	}
}

// A Node has the keys and bytes of the shards that it holds, and the rates of those that it leads.
type Node struct {
	ID          proto.NodeID `json:"id"`
	Address     string       `json:"address"`
	RESP        string       `json:"resp,omitempty"`
	RESPCluster string       `json:"resp_cluster,omitempty"`
	Zone        string       `json:"zone,omitempty"`
	Weight      float64      `json:"weight"`
	Up          bool         `json:"up"`
	Draining    bool         `json:"draining"`
	Dead        bool         `json:"dead"` // its replicas are being replaced
	Replicas    int          `json:"replicas"`
	Leaders     int          `json:"leaders"`
	DiskBytes   uint64       `json:"disk_bytes"`
	Load
}

// A Collection has the sum of its shards' loads.
type Collection struct {
	Name        string `json:"name"`
	Partitioned string `json:"partitioned"` // "hash" or "range"
	Salt        int    `json:"salt,omitempty"`
	Replicas    int    `json:"replicas"`
	State       string `json:"state"` // "loading", "closing", or the worst of its shards'
	Load
	ByShard Spreads  `json:"by_shard"` // of those with a leader
	Hot     []HotKey `json:"hot_keys"`
	Shards  []*Shard `json:"shards"`
}

// A HotKey is a key with its estimated reads and writes a second.
type HotKey struct {
	Key   coding.Bytes  `json:"key"`
	Rate  float64       `json:"rate"`
	Shard proto.ShardID `json:"shard"`
}

// The states of a shard.
const (
	OK         = "ok"
	Splitting  = "splitting"
	Moving     = "moving"
	Degraded   = "degraded" // a voter is down
	NoLeader   = "no leader"
	NoMajority = "no majority"
)

// States lists them from the best to the worst.
var States = []string{OK, Splitting, Moving, Degraded, NoLeader, NoMajority}

// A Shard begins at a slot, or at a key in a bucket. Without a Leader its load is unknown.
type Shard struct {
	ID        proto.ShardID `json:"id"`
	FirstSlot int           `json:"first_slot"`
	FirstKey  coding.Bytes  `json:"first_key"`
	State     string        `json:"state"`
	Leader    proto.NodeID  `json:"leader,omitempty"`
	Load
	Replicas []Replica `json:"replicas"`
	// A move in progress takes replicas off the nodes Leaving, and puts some on those Joining.
	Leaving []proto.NodeID `json:"leaving,omitempty"`
	Joining []proto.NodeID `json:"joining,omitempty"`

	hot []proto.HotKey
}

// A Replica is a member of a shard. Unless it is Up, nothing is known of its log.
type Replica struct {
	Node    proto.NodeID `json:"node"`
	Role    string       `json:"role"` // "leader", "follower" or "learner"
	Up      bool         `json:"up"`
	Term    uint64       `json:"term"`
	First   uint64       `json:"first"`
	Last    uint64       `json:"last"`
	Commit  uint64       `json:"commit"`
	Applied uint64       `json:"applied"`
	Lag     uint64       `json:"lag"` // entries that some replica knows are committed, and this one has yet to apply
}

// Take surveys the nodes, for the named collections or else for all. Recount brings the counts
// of keys up to date, as far as a second allows.
func Take(ctx context.Context, c *dial.Conn, recount bool, names ...string) (*Status, error) {
	m, err := c.Map(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 {
		some := *m
		if some.Collections, err = m.Select(names); err != nil {
			return nil, err
		}
		m = &some
	}
	// Nodes report at different instants, so a lead that is being handed over may show in none.
	for giveUp := time.Now().Add(time.Second); ; {
		s := Of(m, c.Router().Reports(ctx, m, proto.Survey{Recount: recount}, wait))
		if !s.electing() || time.Now().After(giveUp) || rpc.Sleep(ctx, 100*time.Millisecond) != nil {
			return s, context.Cause(ctx)
		}
	}
}

func (s *Status) electing() bool {
	return s.Directory.State == NoLeader || slices.ContainsFunc(s.Collections, func(c *Collection) bool { return c.State == NoLeader })
}

// Of returns the state that a map and the nodes' reports describe.
func Of(m *proto.Map, reports map[proto.NodeID]*proto.Report) *Status {
	s := &Status{Collections: []*Collection{}}
	nodes := map[proto.NodeID]*Node{}
	replicas := map[proto.ShardID]map[proto.NodeID]*proto.ReplicaReport{}
	for _, n := range m.Nodes {
		node := &Node{
			ID: n.ID, Address: n.Address, RESP: n.RESP, RESPCluster: n.RESPCluster, Zone: n.Zone, Weight: n.Weight,
			Draining: n.Draining, Dead: n.Dead, Load: Load{Exact: true},
		}
		s.Nodes, nodes[n.ID] = append(s.Nodes, node), node
		if report := reports[n.ID]; report != nil {
			node.Up, node.DiskBytes = true, report.DiskBytes
			for i, r := range report.Replicas {
				if replicas[r.ID] == nil {
					replicas[r.ID] = map[proto.NodeID]*proto.ReplicaReport{}
				}
				replicas[r.ID][n.ID] = &report.Replicas[i]
			}
		}
	}

	up := func(id proto.NodeID) bool { return reports[id] != nil }
	s.Directory = shardOf(&m.Directory, replicas[m.Directory.ID], up)
	for _, c := range m.Collections {
		var shards []*Shard
		for i := range c.Shards {
			shard := shardOf(&c.Shards[i], replicas[c.Shards[i].ID], up)
			shards = append(shards, shard)
			for _, r := range shard.Replicas {
				if node := nodes[r.Node]; node != nil {
					node.hold(shard)
				}
			}
		}
		s.Collections = append(s.Collections, collectionOf(c, shards))
	}
	slices.SortStableFunc(s.Collections, func(a, b *Collection) int { return cmp.Compare(a.Name, b.Name) })

	var loads []Load
	for _, node := range s.Nodes {
		if node.Up {
			loads = append(loads, node.Load)
		}
	}
	s.ByNode = spreads(loads)
	return s
}

func (n *Node) hold(s *Shard) {
	load := s.Load
	if n.Replicas++; s.Leader == n.ID {
		n.Leaders++
	} else {
		load.Reads, load.Writes = 0, 0
	}
	n.add(load)
}

func collectionOf(c *proto.Collection, shards []*Shard) *Collection {
	out := &Collection{
		Name: c.Name, Partitioned: "range", Salt: c.Spec().Salt, Replicas: cmp.Or(c.Replicas, len(c.Shards[0].Targets)),
		Load: Load{Exact: true}, Hot: []HotKey{}, Shards: shards,
	}
	if c.Hashed() {
		out.Partitioned = "hash"
	}
	var loads []Load
	worst := 0
	for _, s := range shards {
		if out.add(s.Load); s.Leader != 0 {
			loads = append(loads, s.Load)
		}
		for _, hot := range s.hot {
			out.Hot = append(out.Hot, HotKey{hot.Key, hot.Rate, s.ID})
		}
		worst = max(worst, slices.Index(States, s.State))
	}
	slices.SortStableFunc(out.Hot, func(a, b HotKey) int { return cmp.Compare(b.Rate, a.Rate) })
	out.ByShard, out.State = spreads(loads), States[worst]
	switch {
	case c.Hidden:
		out.State = "loading"
	case c.Closing:
		out.State = "closing"
	}
	return out
}

func shardOf(listed *proto.Shard, reports map[proto.NodeID]*proto.ReplicaReport, up func(proto.NodeID) bool) *Shard {
	// The shard's own word on its members is newer than the directory's, and a leader of an
	// earlier term may not know that it was deposed.
	members := listed.Descriptor
	var term, commit uint64
	for _, r := range reports {
		if r.Epoch > members.Epoch {
			members = r.Descriptor
		}
		term, commit = max(term, r.Term), max(commit, r.Commit)
	}
	s := &Shard{ID: listed.ID}
	if len(listed.Start) >= 2 {
		s.FirstSlot, s.FirstKey = listed.Start.Bucket(), listed.Start.Key()
	}
	present := 0
	for i, id := range members.Members() {
		replica, votes := Replica{Node: id.Node(), Role: "follower"}, i < len(members.Voters)
		if !votes {
			replica.Role = "learner"
		} else if up(id.Node()) {
			present++
		}
		if r := reports[id.Node()]; r != nil {
			replica = Replica{id.Node(), replica.Role, true, r.Term, r.First, r.Last, r.Commit, r.Applied, commit - min(r.Applied, commit)}
			if r.Leader == id.Node() && r.Term == term {
				replica.Role, s.Leader, s.hot = "leader", r.Leader, r.Hot
				s.Load = Load{r.Keys, r.Bytes, r.Reads, r.Writes, r.Counted}
			}
		}
		if votes && !slices.Contains(listed.Targets, id.Node()) {
			s.Leaving = append(s.Leaving, id.Node())
		}
		s.Replicas = append(s.Replicas, replica)
	}
	s.Joining = slices.DeleteFunc(slices.Clone(listed.Targets), members.Votes)

	switch {
	case 2*present <= len(members.Voters):
		s.State = NoMajority
	case s.Leader == 0:
		s.State = NoLeader
	case present < len(members.Voters):
		s.State = Degraded
	case len(s.Leaving)+len(s.Joining) > 0:
		s.State = Moving
	case listed.Split != nil:
		s.State = Splitting
	default:
		s.State = OK
	}
	return s
}
