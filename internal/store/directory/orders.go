// Package directory decides what the store's map says: who the members are, which collections
// exist, and where their shards should be. It is pure. The node that leads the directory's Raft
// group gives it orders, reports and the time, and stores the map that comes out.
//
// The directory only states wishes. Each shard's leader moves its own group towards them, a
// logged step at a time, so work that a crash interrupts simply goes on.
package directory

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	defaultShards   = 64
	defaultReplicas = 3
	maxReplicas     = 9
	maxSalt         = 1024
)

// Found returns the map of a cluster of one node.
func Found(cluster string, first proto.Contact) *proto.Map {
	m := &proto.Map{Cluster: cluster, Version: 1, Nodes: []proto.Node{{Contact: first}}, NextNode: first.ID + 1, NextShard: 1, NextCollection: 1}
	m.Directory = proto.Shard{Targets: []proto.NodeID{first.ID}, Descriptor: proto.Descriptor{
		Buckets: 1, Span: proto.Keys{}.In(0), Epoch: 1, Voters: []proto.ReplicaID{proto.Replica(first.ID, 1)},
	}}
	return m
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", proto.ErrInvalid, fmt.Sprintf(format, args...))
}

// Obey changes m as an order says. up tells which nodes the caller hears from.
func (k *Keeper) Obey(m *proto.Map, o proto.Order, up func(proto.NodeID) bool, now time.Time) error {
	switch {
	case o.Join != nil:
		if !slices.ContainsFunc(m.Nodes, func(n proto.Node) bool { return n.UID == o.Join.UID }) {
			m.Nodes = append(m.Nodes, proto.Node{Contact: *o.Join})
			m.Nodes[len(m.Nodes)-1].ID = m.NextNode
			m.NextNode++
		}
	case o.Create != nil:
		return create(m, o, up)
	case o.Renew != 0:
		if m.Collection(o.Renew) == nil {
			return errLapsed
		}
		k.waiting[o.Renew] = now
	case o.Publish != 0:
		return publish(m, m.Collection(o.Publish), o.Replace, up)
	case o.Abandon != 0:
		if c := m.Collection(o.Abandon); c != nil && c.Hidden && !succeeds(m, c) {
			remove(m, c.ID)
		}
	case o.Drop != 0:
		if c := m.Collection(o.Drop); c != nil {
			remove(m, c.Successor)
			c.Closing, c.Successor = true, 0
		}
	case o.Drain != 0:
		if err := drain(m, o.Drain); err != nil {
			return err
		}
	case o.Split != 0:
		return splitAt(m, m.Collection(o.Split), o.At)
	}
	if o.Join != nil || o.Drain != 0 {
		place(m)
	}
	return nil
}

var errLapsed = fmt.Errorf("%w: the load was abandoned, or lost touch with the directory for too long", proto.ErrNoCollection)

func remove(m *proto.Map, id proto.CollectionID) {
	m.Collections = slices.DeleteFunc(m.Collections, func(c *proto.Collection) bool { return c.ID == id })
}

// succeeds reports whether c is about to take another's name.
func succeeds(m *proto.Map, c *proto.Collection) bool {
	old := m.Named(c.Name)
	return old != nil && old.Successor == c.ID
}

func countShards(m *proto.Map) (n int) {
	for _, c := range m.Collections {
		n += len(c.Shards)
	}
	return n
}

func create(m *proto.Map, o proto.Order, up func(proto.NodeID) bool) error {
	spec := *o.Create
	if slices.ContainsFunc(m.Collections, func(c *proto.Collection) bool { return c.Creation == o.Creation }) {
		return nil
	}
	if err := proto.CheckName(spec.Name); err != nil {
		return err
	}
	c := &proto.Collection{ID: m.NextCollection, Name: spec.Name, Replicas: spec.Replicas, Creation: o.Creation, Hidden: o.Hidden}
	starts, err := layOut(c, spec)
	switch members := len(staying(m)); {
	case err != nil:
		return err
	case !o.Hidden && m.Named(spec.Name) != nil:
		return fmt.Errorf("%w: %s", proto.ErrExists, spec.Name)
	case spec.Replicas < 0 || spec.Replicas > maxReplicas:
		return invalid("%d replicas: the number must be from 1 to %d", spec.Replicas, maxReplicas)
	case spec.Replicas > members:
		return invalid("%d replicas need as many nodes, and the store has %d", spec.Replicas, members)
	case countShards(m)+len(starts) > proto.MaxShards:
		return fmt.Errorf("%w: the cluster has %d shards, and %d more would pass its limit of %d",
			proto.ErrTooLarge, countShards(m), len(starts), proto.MaxShards)
	}
	for i, start := range starts {
		end := proto.At(c.Buckets, nil)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		c.Shards = append(c.Shards, proto.Shard{Fresh: true, Descriptor: proto.Descriptor{
			ID: m.NextShard, Collection: c.ID, Buckets: c.Buckets, Span: proto.Span{Start: start, End: end}, Epoch: 1,
		}})
		m.NextShard++
	}
	m.NextCollection++
	m.Collections = append(m.Collections, c)

	// A shard that begins on nodes that are down could not even move off them.
	trial := m.Clone()
	for i := range trial.Nodes {
		trial.Nodes[i].Dead = !up(trial.Nodes[i].ID)
	}
	place(trial)
	for i := range c.Shards {
		s := &c.Shards[i]
		s.Targets = trial.Collection(c.ID).Shards[i].Targets
		for _, node := range s.Targets {
			s.Voters = append(s.Voters, proto.Replica(node, 1))
		}
		if !hasMajority(s, up) {
			return fmt.Errorf("%w: too few nodes are up for a majority of %d replicas", proto.ErrUnavailable, len(s.Voters))
		}
	}
	return nil
}

func hasMajority(s *proto.Shard, up func(proto.NodeID) bool) bool {
	n := 0
	for _, voter := range s.Voters {
		if up(voter.Node()) {
			n++
		}
	}
	return 2*n > len(s.Voters)
}

// layOut sets c's buckets, and returns where its shards start.
func layOut(c *proto.Collection, spec proto.Spec) (starts []proto.Position, _ error) {
	shards := cmp.Or(spec.Shards, defaultShards)
	if c.Buckets = proto.Slots; spec.Ranged {
		c.Buckets = max(spec.Salt, 1)
		shards = cmp.Or(spec.Shards, c.Buckets)
	}
	switch {
	case !spec.Ranged && (spec.Salt != 0 || len(spec.Splits) > 0):
		return nil, invalid("salt and split keys are for a collection that is partitioned by range")
	case spec.Salt < 0 || spec.Salt > maxSalt:
		return nil, invalid("a salt of %d: the number must be from 1 to %d", spec.Salt, maxSalt)
	case shards < 1 || shards > proto.MaxShards:
		return nil, invalid("%d shards: the number must be from 1 to %d", shards, proto.MaxShards)
	case len(spec.Splits) > 0:
		return atKeys(c, spec)
	case c.Buckets > 1 && shards > c.Buckets:
		return nil, invalid("%d shards need a salt of at least as much, and it is %d", shards, spec.Salt)
	}
	for i := range shards {
		start := proto.At(i*c.Buckets/shards, nil)
		if c.Buckets == 1 && i > 0 { // with nothing to go by, evenly over printable ASCII
			const first, letters = ' ', '~' - ' ' + 1
			at := i * letters * letters / shards
			start = binary.BigEndian.AppendUint16(start, uint16((first+at/letters)<<8|(first+at%letters)))
		}
		starts = append(starts, start)
	}
	return starts, nil
}

func atKeys(c *proto.Collection, spec proto.Spec) (starts []proto.Position, _ error) {
	keys := slices.SortedFunc(slices.Values(append(slices.Clone(spec.Splits), nil)), bytes.Compare)
	keys = slices.CompactFunc(keys, bytes.Equal)
	if n := c.Buckets * len(keys); spec.Shards != 0 && spec.Shards != n || n > proto.MaxShards {
		return nil, invalid("the split keys make %d shards, but %d were asked for and at most %d are allowed", n, spec.Shards, proto.MaxShards)
	}
	for bucket := range c.Buckets {
		for _, key := range keys {
			if len(key) > maxSplitKey {
				return nil, fmt.Errorf("%w: the split key %.20q... is over the limit of %d bytes", proto.ErrTooLarge, key, maxSplitKey)
			}
			starts = append(starts, proto.At(bucket, key))
		}
	}
	return starts, nil
}

const maxSplitKey = 1024

// publish commits a bulk load. If it replaces a collection, the name changes hands only once
// every old shard is fenced, or a client could read new rows from one shard and then old ones
// from another.
func publish(m *proto.Map, c *proto.Collection, replace bool, up func(proto.NodeID) bool) error {
	if c == nil {
		return errLapsed
	}
	switch old := m.Named(c.Name); {
	case !c.Hidden || succeeds(m, c):
	case old == nil:
		c.Hidden = false
	case old.Closing:
		return fmt.Errorf("%w: %s is being replaced or dropped by someone else", proto.ErrExists, c.Name)
	case !replace:
		return fmt.Errorf("%w: %s", proto.ErrExists, c.Name)
	default:
		for i := range old.Shards {
			if !hasMajority(&old.Shards[i], up) {
				return invalid("%s cannot be replaced while its shard %d has no majority; if that is lost for good, drop it first", c.Name, old.Shards[i].ID)
			}
		}
		old.Closing, old.Successor = true, c.ID
	}
	return nil
}

func drain(m *proto.Map, id proto.NodeID) error {
	node := m.Node(id)
	switch {
	case node == nil && id < m.NextNode:
		return nil
	case node == nil:
		return invalid("the store has no node %d", id)
	}
	node.Draining = true
	left := staying(m)
	if !slices.ContainsFunc(left, func(n proto.Node) bool { return !n.Dead }) {
		return invalid("node %d is the last that could hold the data", id)
	}
	for _, c := range m.Collections {
		if c.Replicas > len(left) {
			return invalid("%s has %d replicas, and only %d nodes would be left: add one first", c.Name, c.Replicas, len(left))
		}
	}
	return nil
}

func splitAt(m *proto.Map, c *proto.Collection, at proto.Position) error {
	if c == nil || c.Hidden || c.Closing {
		return proto.ErrNoCollection
	}
	if len(at) < 2 || len(at) > 2+maxSplitKey || at.Bucket() >= c.Buckets || c.Hashed() && len(at) > 2 {
		return invalid("%s cannot be split at %q", c.Name, at)
	}
	switch s := &c.Shards[c.Find(at)]; {
	case bytes.Equal(s.Start, at) || s.Split != nil && bytes.Equal(s.Split.At, at):
	case s.Split != nil:
		return fmt.Errorf("%w: shard %d is being split already", proto.ErrUnavailable, s.ID)
	case countShards(m) >= proto.MaxShards:
		return fmt.Errorf("%w: the cluster has its limit of %d shards", proto.ErrTooLarge, proto.MaxShards)
	default:
		s.Split = &proto.Split{At: at, Child: m.NextShard}
		m.NextShard++
	}
	return nil
}
