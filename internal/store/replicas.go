package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/brasa-engine/brasa/internal/store/directory"
	"github.com/brasa-engine/brasa/internal/store/journal"
	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// replicas indexes a node's replicas.
type replicas struct {
	byShard map[proto.ShardID]*replica
	// byStart has those with a state, for each collection in the order of their spans.
	byStart map[proto.CollectionID][]*replica
}

func (x *replicas) logs(yield func(*journal.Log) bool) {
	for _, r := range x.byShard {
		if !yield(r.log) {
			return
		}
	}
}

// after returns the index of the first of a collection's replicas that starts after p.
func after(list []*replica, p proto.Position) int {
	low, high := 0, len(list)
	for low < high {
		if mid := (low + high) / 2; bytes.Compare(list[mid].log.State.Shard.Start, p) <= 0 {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// holding returns the replica whose span has p, or nil.
func (x *replicas) holding(c proto.CollectionID, p proto.Position) *replica {
	list := x.byStart[c]
	if i := after(list, p); i > 0 && bytes.Compare(p, list[i-1].descriptor().End) < 0 {
		return list[i-1]
	}
	return nil
}

// overlapping reports whether a replica of another shard has rows in d's span. That is a
// parent that has yet to learn that it has split.
func (x *replicas) overlapping(d *proto.Descriptor) bool {
	return slices.ContainsFunc(x.byStart[d.Collection], func(r *replica) bool {
		span := r.descriptor().Span
		if r.incoming != nil && r.incoming.installing {
			span = r.incoming.replaces
		}
		return r.shard != d.ID && !span.Intersect(d.Span).Empty()
	})
}

func (x *replicas) add(r *replica) {
	x.byShard[r.shard] = r
	if d := r.descriptor(); d != nil && !slices.Contains(x.byStart[d.Collection], r) {
		list := x.byStart[d.Collection]
		x.byStart[d.Collection] = slices.Insert(list, after(list, d.Start), r)
	}
}

func (x *replicas) remove(r *replica) {
	delete(x.byShard, r.shard)
	if d := r.descriptor(); d != nil {
		x.byStart[d.Collection] = slices.DeleteFunc(x.byStart[d.Collection], func(other *replica) bool { return other == r })
		if len(x.byStart[d.Collection]) == 0 {
			delete(x.byStart, d.Collection)
		}
	}
}

// The directory's rows: the map as JSON, and its version, which a change compares.
var mapKey, versionKey = []byte("map"), []byte("version")

func versionText(m *proto.Map) []byte { return fmt.Append(nil, m.Version) }

// recover brings back the replicas, and gives a cluster's founder its first.
func (l *loop) recover(s *Store) error {
	j, logs, err := journal.Open(s.db, s.config.Memory/32)
	if err != nil {
		return err
	}
	l.Store, l.journal, l.applier, l.batch = s, j, machine.NewApplier(s.db), s.db.NewBatch()
	l.replicas = replicas{map[proto.ShardID]*replica{}, map[proto.CollectionID][]*replica{}}
	l.peers, l.syncs = map[proto.NodeID]*peer{}, make(chan pendingSync, 1024)
	l.serial, l.changes = rand.Uint64()>>24, rand.Uint64()>>1 // so that none repeats after a restart
	cluster, self := s.contacts.me()
	if cluster == "" {
		return nil
	}
	l.begin()
	for _, log := range logs {
		l.replicas.add(l.newReplica(log))
	}
	if self.ID == 1 && len(logs) == 0 && len(j.Gone) == 0 {
		l.found(directory.Found(cluster, self))
	}
	for _, r := range l.replicas.byShard {
		if d := r.descriptor(); d != nil && len(d.Voters) == 1 {
			l.stand(r)
		}
	}
	l.mapDue = true
	l.commit()
	return nil
}

func (l *loop) found(m *proto.Map) {
	text, err := json.Marshal(m)
	must(err)
	must(machine.Set(l.batch, proto.DirectoryCollection, mapKey, text))
	must(machine.Set(l.batch, proto.DirectoryCollection, versionKey, versionText(m)))
	l.create(m.Directory.Voters[0], machine.NewState(&m.Directory.Descriptor, journal.FirstIndex))
	l.syncNow = true
}

// begin makes the node a member.
func (l *loop) begin() {
	_, self := l.contacts.me()
	l.self = self.ID
	l.member.Store(true)
	l.silent.Store(true)
}

// retire makes it none. Its replicas all go, the directory's too.
func (l *loop) retire() {
	l.member.Store(false)
	for _, r := range l.replicas.byShard {
		l.destroy(r)
	}
	l.meet(nil)
	l.publish()
}

// replica returns the replica with that ID, and makes one without a state if it is new to the
// node. It returns nil if that replica is gone, or cannot be made yet.
func (l *loop) replica(shard proto.ShardID, id proto.ReplicaID) *replica {
	r := l.replicas.byShard[shard]
	if r != nil && r.log.Replica == id {
		return r
	}
	if id.Node() != l.self || !l.member.Load() || id <= l.journal.Gone[shard] || l.dropped(shard) {
		return nil
	}
	// A node is added to a shard again only after it has been removed.
	if r != nil && (id < r.log.Replica || !l.destroy(r)) {
		return nil
	}
	r = l.newReplica(&journal.Log{Shard: shard, Replica: id})
	l.replicas.add(r)
	l.journal.Save(r.log)
	return r
}

// create starts a replica of a new shard. The other members may have reached it first, so one
// without a state may be there, whose vote must be kept.
func (l *loop) create(id proto.ReplicaID, state *machine.State) *replica {
	old := l.replica(state.Shard.ID, id)
	if old == nil {
		return nil
	}
	old.destroyed = true
	old.log.Begin(state)
	r := l.newReplica(old.log)
	l.replicas.add(r)
	l.journal.Save(r.log)
	return r
}

// destroy removes a replica and its rows, unless files are on their way into them.
func (l *loop) destroy(r *replica) bool {
	if r.incoming != nil || r.ingestion.running {
		return false
	}
	r.destroyed, r.leader = true, 0
	r.abandon()
	l.replicas.remove(r)
	l.journal.Destroy(r.shard, r.log.Replica)
	if d := r.descriptor(); d != nil {
		l.wipe(d.Collection, d.Span)
	}
	l.changes++
	return true
}

func (l *loop) wipe(c proto.CollectionID, span proto.Span) {
	l.wipes.Add(1)
	l.flushAt = cmp.Or(l.flushAt, l.ticks+flushTicks)
	bounds := machine.Bounds(c, span)
	must(l.batch.DeleteRange(bounds.Start, bounds.End, nil))
}

// dropped reports whether the map says that a shard is gone for good.
func (l *loop) dropped(shard proto.ShardID) bool {
	_, listed := l.wanted[shard]
	return !listed && l.current != nil && shard < l.current.NextShard
}

// A wish is what the map says of a shard. Of one that a split has yet to make, it says nothing.
type wish struct {
	*proto.Shard
	closing bool
}

func (l *loop) readMap() {
	text, err := machine.Get(l.db, proto.DirectoryCollection, mapKey)
	if must(err); text != nil {
		m := new(proto.Map)
		must(json.Unmarshal(text, m))
		l.setMap(m)
	}
}

// setMap takes a map unless it is older than the node's.
func (l *loop) setMap(m *proto.Map) {
	if l.current != nil && m.Version <= l.current.Version || !l.member.Load() {
		return
	}
	l.current, l.wanted = m, map[proto.ShardID]wish{}
	for c, s := range m.Shards {
		if l.wanted[s.ID] = (wish{s, c != nil && c.Closing}); s.Split != nil {
			l.wanted[s.Split.Child] = wish{}
		}
	}
	l.shared.Store(m)
	l.contacts.follow(m)
	must(l.contacts.save()) // which is seldom needed
	l.meet(m.Nodes)
	l.publish()
	l.post((*loop).followMap)
}

// unwanted reports whether the map says that a replica has been removed, or its shard dropped.
func (l *loop) unwanted(r *replica) bool {
	w, id := l.wanted[r.shard], r.log.Replica
	return l.dropped(r.shard) || w.Shard != nil && w.Epoch >= id.Epoch() && w.On(l.self) != id && r.shard != proto.DirectoryShard
}

// followMap destroys the replicas that the map has let go, and creates those of new collections.
func (l *loop) followMap() {
	maps.DeleteFunc(l.journal.Gone, func(shard proto.ShardID, _ proto.ReplicaID) bool { return l.dropped(shard) })
	for _, r := range l.replicas.byShard {
		if l.unwanted(r) {
			l.destroy(r)
			l.step("destroyed")
		} else {
			l.reconcile(r)
		}
	}
	for _, w := range l.wanted {
		if w.Shard == nil || !w.Fresh || w.On(l.self) == 0 {
			continue
		}
		if r := l.replicas.byShard[w.ID]; r != nil && r.log.State != nil || l.replicas.overlapping(&w.Descriptor) {
			continue
		}
		if r := l.create(w.On(l.self), machine.NewState(new(w.Descriptor), journal.FirstIndex)); r != nil && w.Preferred() == l.self {
			l.stand(r)
		}
	}
}

// publish tells other goroutines of a change in the map, an address or the directory's leader.
func (l *loop) publish() {
	l.view.Store(nil)
	var leader proto.NodeID
	if r := l.replicas.byShard[proto.DirectoryShard]; r != nil {
		leader = r.leader.Node()
	}
	l.elected.Store(uint32(leader))
	l.keeper.poke()
	if l.config.Elected != nil {
		l.config.Elected(l.contacts.of(leader).Address)
	}
}

// View returns the node's ID and its map, with the addresses and leaders that it knows to be
// newer. It returns no map while the node is not a member.
func (s *Store) View() (proto.NodeID, *proto.Map) {
	if !s.member.Load() {
		return 0, nil
	}
	m := s.view.Load()
	if m == nil {
		m, _ = ask(s.ctx, s, (*loop).makeView)
	}
	return s.loop.self, m
}

func (l *loop) makeView() *proto.Map {
	if m := l.view.Load(); m != nil || l.current == nil {
		return m
	}
	m := l.current.Clone()
	for i := range m.Nodes {
		if contact := l.contacts.of(m.Nodes[i].ID); contact.Boot > m.Nodes[i].Boot {
			m.Nodes[i].Contact = contact
		}
	}
	for _, s := range m.Shards {
		if r := l.replicas.byShard[s.ID]; r != nil && r.leader != 0 && m.Node(r.leader.Node()) != nil {
			s.Leader = r.leader.Node()
		}
	}
	l.view.Store(m)
	return m
}
