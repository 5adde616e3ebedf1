package proto

import (
	"bytes"
	"reflect"
	"slices"
	"sort"
)

type (
	// A NodeID names a node's store for as long as its directory lasts. It is never used again.
	NodeID uint32
	// A ShardID names a Raft group.
	ShardID uint64
	// A CollectionID names one generation of a collection: a bulk load makes a new one.
	CollectionID uint64
	// A ReplicaID names a member of a Raft group by its node and the epoch that added it. So a
	// node that leaves a shard and returns is a new member.
	ReplicaID uint64
)

// The directory is the one shard of a collection of its own.
const (
	DirectoryShard      ShardID      = 0
	DirectoryCollection CollectionID = 0
)

// Default names the collection that is made by its first use, and that the cluster port serves.
const Default = "default"

// Replica returns the ID of the replica that joins a shard on node, at epoch.
func Replica(node NodeID, epoch uint32) ReplicaID { return ReplicaID(epoch)<<32 | ReplicaID(node) }

// Node is where the replica is.
func (r ReplicaID) Node() NodeID { return NodeID(r) }

// Epoch is the shard's first epoch with the replica.
func (r ReplicaID) Epoch() uint32 { return uint32(r >> 32) }

// A Map is the content of the directory. One that is shared is never changed.
type Map struct {
	Cluster     string
	Version     uint64
	Nodes       []Node // by ID
	Directory   Shard
	Collections []*Collection // by ID

	// IDs below these that the map lacks are gone for good.
	NextNode       NodeID
	NextShard      ShardID
	NextCollection CollectionID

	// Ahead marks a client's copy in which it has finished a split that the directory has yet to list.
	Ahead bool `json:"-"`
}

// Contact is what a node says of itself. That of its latest Boot holds.
type Contact struct {
	ID                NodeID
	UID               string // chosen by the node, before it has an ID
	Boot              uint64
	Address           string
	RESP, RESPCluster string `json:",omitempty"`
	Zone              string `json:",omitempty"`
	Weight            float64
}

// A Node is a member of the store.
type Node struct {
	Contact
	// Draining nodes give up their replicas and are then removed.
	Draining bool `json:",omitempty"`
	// Dead nodes have been silent for so long that their replicas are replaced.
	Dead bool `json:",omitempty"`
}

// A Collection is a named set of shards that tile its positions.
type Collection struct {
	ID      CollectionID
	Name    string
	Buckets int // see [Position]
	// Replicas is the replication factor. 0 means three, or every node while there are fewer.
	Replicas int    `json:",omitempty"`
	Creation string // of the request that made it
	Shards   []Shard

	// Hidden is set while a bulk load fills the collection.
	Hidden bool `json:",omitempty"`
	// Closing is set while the shards are fenced. The collection then goes, and Successor, if
	// there is one, takes its name.
	Closing   bool         `json:",omitempty"`
	Successor CollectionID `json:",omitempty"`
}

// A Descriptor is a shard's bounds and members. The shard's own log decides it, and each change
// raises the epoch.
type Descriptor struct {
	ID         ShardID
	Collection CollectionID
	Buckets    int
	Span
	Epoch    uint32
	Voters   []ReplicaID
	Learners []ReplicaID `json:",omitempty"`
}

// A Shard is what the directory last heard of a shard, and what it wants of it.
type Shard struct {
	Descriptor
	// Fresh is set while the descriptor is the one that the shard was made with, empty.
	Fresh  bool   `json:",omitempty"`
	Leader NodeID `json:",omitempty"`
	// Targets are the nodes that should vote. The first should lead, unless Prefer is set.
	Targets []NodeID
	Prefer  NodeID `json:",omitempty"`
	Split   *Split `json:",omitempty"`
}

// A Split gives the positions from At on to a new shard.
type Split struct {
	At    Position
	Child ShardID
}

// Node returns the node with that ID, or nil.
func (m *Map) Node(id NodeID) *Node {
	i := sort.Search(len(m.Nodes), func(i int) bool { return m.Nodes[i].ID >= id })
	if i == len(m.Nodes) || m.Nodes[i].ID != id {
		return nil
	}
	return &m.Nodes[i]
}

// Named returns the visible collection of that name, or nil.
func (m *Map) Named(name string) *Collection {
	for _, c := range m.Collections {
		if c.Name == name && !c.Hidden {
			return c
		}
	}
	return nil
}

// Collection returns the collection with that ID, or nil.
func (m *Map) Collection(id CollectionID) *Collection {
	for _, c := range m.Collections {
		if c.ID == id {
			return c
		}
	}
	return nil
}

// Shards yields every shard, the directory first with a nil collection.
func (m *Map) Shards(yield func(*Collection, *Shard) bool) {
	if !yield(nil, &m.Directory) {
		return
	}
	for _, c := range m.Collections {
		for i := range c.Shards {
			if !yield(c, &c.Shards[i]) {
				return
			}
		}
	}
}

// Clone returns a map whose nodes, collections and shards may be assigned to. The slices
// within a shard are still shared.
func (m *Map) Clone() *Map {
	clone := *m
	clone.Nodes, clone.Collections = slices.Clone(m.Nodes), slices.Clone(m.Collections)
	for i, c := range clone.Collections {
		clone.Collections[i] = new(*c)
		clone.Collections[i].Shards = slices.Clone(c.Shards)
	}
	return &clone
}

// Hashed reports whether the collection is partitioned by hash.
func (c *Collection) Hashed() bool { return c.Buckets == Slots }

// Position returns where key lies.
func (c *Collection) Position(key []byte) Position { return At(Bucket(key, c.Buckets), key) }

// Find returns the index of the shard that holds p.
func (c *Collection) Find(p Position) int {
	low, high := 0, len(c.Shards)-1
	for low < high {
		if mid := (low + high) / 2; bytes.Compare(p, c.Shards[mid].End) < 0 {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low
}

// Members returns the voters and then the learners.
func (d *Descriptor) Members() []ReplicaID { return slices.Concat(d.Voters, d.Learners) }

// On returns the replica on node, or 0.
func (d *Descriptor) On(node NodeID) ReplicaID {
	for _, set := range [][]ReplicaID{d.Voters, d.Learners} {
		for _, r := range set {
			if r.Node() == node {
				return r
			}
		}
	}
	return 0
}

// Votes reports whether node has a voter.
func (d *Descriptor) Votes(node NodeID) bool { return slices.Contains(d.Voters, d.On(node)) }

// Preferred is the node that should lead.
func (s *Shard) Preferred() NodeID {
	if s.Prefer != 0 {
		return s.Prefer
	}
	return s.Targets[0]
}

// Settled reports whether the voters are on the targets, and no split is due.
func (s *Shard) Settled() bool {
	return s.Split == nil && len(s.Voters) == len(s.Targets) && (len(s.Learners) == 0 || s.ID == DirectoryShard) &&
		!slices.ContainsFunc(s.Targets, func(n NodeID) bool { return !s.Votes(n) })
}

// FinishSplit cuts the shard with index i as its Split says. Both parts keep its members.
func (c *Collection) FinishSplit(i int) {
	parent := &c.Shards[i]
	child := *parent
	child.ID, child.Start, parent.End = parent.Split.Child, parent.Split.At, parent.Split.At
	parent.Split, child.Split, parent.Fresh, child.Fresh = nil, nil, false, false
	c.Shards = slices.Insert(c.Shards, i+1, child)
}

// Equal reports whether two maps say the same.
func (m *Map) Equal(other *Map) bool { return reflect.DeepEqual(m, other) }
