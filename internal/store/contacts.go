package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// contacts is the node's identity and its address book. The map has addresses too, but cannot
// change without a majority, and nodes that all restart at new addresses must find each other
// first. So nodes also tell each other what they know.
type contacts struct {
	saving sync.Mutex // guards home
	home   *Home

	mu                   sync.Mutex
	cluster              string
	self                 proto.Contact
	removed, collections bool
	peers                map[proto.NodeID]proto.Contact
	unsaved              bool
}

// A greeting is both halves of a Greet call.
type greeting struct {
	Cluster  string
	From     proto.Contact
	Contacts []proto.Contact
	// Removed, in a reply, says that the caller is no member any more.
	Removed bool
}

// boot records that the node starts once more, and founds a cluster if it may and has none.
func (c *contacts) boot(home *Home, contact proto.Contact, mayFound bool) error {
	id := &home.identity
	contact.ID, contact.UID, contact.Boot = id.ID, id.UID, id.Boot+1
	if mayFound && home.New() {
		id.Cluster, id.Founder, contact.ID = strings.ToLower(rand.Text()[:12]), true, 1
	}
	c.home, c.cluster, c.self, c.collections, c.unsaved = home, id.Cluster, contact, id.Collections, true
	c.peers = map[proto.NodeID]proto.Contact{}
	c.learn(id.Peers...)
	return c.save()
}

func (c *contacts) save() error {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	id, unsaved := &c.home.identity, c.unsaved
	id.Cluster, id.Contact, id.Removed, id.Collections = c.cluster, c.self, c.removed, c.collections
	id.Peers, c.unsaved = slices.Collect(maps.Values(c.peers)), false
	c.mu.Unlock()
	if !unsaved {
		return nil
	}
	return c.home.save()
}

// me returns the node's cluster and contact. Until it has joined, it has no cluster and no ID.
func (c *contacts) me() (string, proto.Contact) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cluster, c.self
}

// of returns the latest contact of a node, which is empty if there is none.
func (c *contacts) of(id proto.NodeID) proto.Contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id == c.self.ID && id != 0 { // 0 is no node, but also this one until it has joined
		return c.self
	}
	return c.peers[id]
}

func (c *contacts) all() []proto.Contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.peers))
}

// learn reports whether any of the contacts was news.
func (c *contacts) learn(contacts ...proto.Contact) (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, contact := range contacts {
		if contact.ID != c.self.ID && contact.ID != 0 && contact.Boot > c.peers[contact.ID].Boot {
			c.peers[contact.ID], c.unsaved, news = contact, true, true
		}
	}
	return news
}

// follow takes the map's contacts, and forgets the nodes that it has let go.
func (c *contacts) follow(m *proto.Map) {
	for _, node := range m.Nodes {
		c.learn(node.Contact)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(m.Collections) > 0 && !c.collections {
		c.collections, c.unsaved = true, true
	}
	for id := range c.peers {
		if gone(m, id) {
			delete(c.peers, id)
			c.unsaved = true
		}
	}
}

func gone(m *proto.Map, id proto.NodeID) bool {
	return m != nil && id < m.NextNode && m.Node(id) == nil
}

func (s *Store) learn(contacts ...proto.Contact) {
	m := s.loop.shared.Load()
	if s.contacts.learn(slices.DeleteFunc(contacts, func(c proto.Contact) bool { return gone(m, c.ID) })...) {
		s.post(func(l *loop) { l.publish() })
	}
}

// seeds returns every address at which another node of the cluster may be.
func (s *Store) seeds() (addresses []string) {
	_, self := s.contacts.me()
	addresses = slices.DeleteFunc(s.config.Seeds(), func(address string) bool { return address == self.Address })
	for _, contact := range s.contacts.all() {
		if !slices.Contains(addresses, contact.Address) {
			addresses = append(addresses, contact.Address)
		}
	}
	return addresses
}

// stayInTouch joins the cluster if need be, and then greets the others whenever one is silent.
func (s *Store) stayInTouch() {
	if cluster, _ := s.contacts.me(); cluster == "" && !s.join() {
		return
	}
	strangers := map[string]bool{}
	for pause := s.config.Faults.Tick / 2; s.member.Load(); pause = min(2*pause, 10*s.config.Faults.Tick) {
		if s.loop.silent.Load() {
			s.greetAll(strangers)
		}
		if must(s.contacts.save()); rpc.Sleep(s.ctx, pause) != nil {
			return
		}
	}
}

func (s *Store) join() bool {
	_, self := s.contacts.me()
	for first := true; ; first = false {
		m, err := s.router.Order(s.ctx, proto.Order{Join: &self})
		if err == nil {
			i := slices.IndexFunc(m.Nodes, func(n proto.Node) bool { return n.UID == self.UID })
			c := &s.contacts
			c.mu.Lock()
			c.cluster, c.self.ID, c.unsaved = m.Cluster, m.Nodes[i].ID, true
			c.mu.Unlock()
			c.follow(m)
			must(c.save())
			s.step("joined")
			s.log.Info("joined the store", "id", m.Nodes[i].ID)
			_, err := ask(s.ctx, s, func(l *loop) bool { l.begin(); l.setMap(m); return true })
			return err == nil
		}
		if first && s.ctx.Err() == nil {
			s.log.Warn("waiting to join the store", "reason", err)
		}
		if rpc.Sleep(s.ctx, 2*s.config.Faults.Tick) != nil {
			return false
		}
	}
}

// greetAll warns once of each address at which it finds another cluster.
func (s *Store) greetAll(strangers map[string]bool) {
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	cluster, self := s.contacts.me()
	var wg sync.WaitGroup
	var mu sync.Mutex
	removed := false
	for _, address := range s.seeds() {
		wg.Go(func() {
			reply, err := rpc.Ask[greeting](ctx, s.client, address, rpc.RouteGreet, greeting{Cluster: cluster, From: self, Contacts: s.contacts.all()})
			mu.Lock()
			defer mu.Unlock()
			switch {
			case (errors.Is(err, rpc.ErrToken) || errors.Is(err, rpc.ErrVersion)) && !strangers[address]:
				strangers[address] = true
				s.log.Error("a member of the store refuses this node", "error", err)
			case err != nil:
			case reply.Cluster == cluster:
				s.learn(append(reply.Contacts, reply.From)...)
				removed = removed || reply.Removed
			case reply.Cluster != "" && !strangers[address]:
				strangers[address] = true
				s.log.Error("a node of another store has a member's address; if it lost its directory, "+
					"remove its new one and start it with --join", "address", address)
			}
		})
	}
	if wg.Wait(); removed {
		s.retire()
	}
}

// retire makes the node no member. Its next start empties its directory and joins anew.
func (s *Store) retire() {
	s.contacts.mu.Lock()
	s.contacts.removed, s.contacts.unsaved = true, true
	s.contacts.mu.Unlock()
	must(s.contacts.save())
	s.log.Info("this node has been drained from the store; it only forwards now, and joins as a new one if it is started again")
	_, _ = ask(s.ctx, s, func(l *loop) bool { l.retire(); return true })
}

func (s *Store) serveGreet(stream *rpc.Stream, g greeting) error {
	cluster, self := s.contacts.me()
	reply := greeting{Cluster: cluster, From: self}
	if g.Cluster == cluster && cluster != "" {
		s.learn(append(g.Contacts, g.From)...)
		reply.Contacts, reply.Removed = s.contacts.all(), gone(s.loop.shared.Load(), g.From.ID)
	}
	return stream.Put(reply)
}

// admit checks that a call is meant for this node.
func (s *Store) admit(hello router.Hello) error {
	if cluster, self := s.contacts.me(); hello.Cluster != cluster || hello.Node != self.ID || !s.member.Load() {
		return fmt.Errorf("%w: this is not node %d of the store %s", rpc.ErrUnreachable, hello.Node, hello.Cluster)
	}
	return nil
}

// Ready returns once the node is a member with its place in the directory's group, so that no
// other node is a single point of failure for longer than it must be. A member that starts
// again may be ahead of the majority, so it waits only a moment.
func (s *Store) Ready(ctx context.Context) error {
	for start := time.Now(); ; {
		self, m := s.View()
		if s.rejoins && time.Since(start) > 5*s.config.Faults.Tick {
			return context.Cause(s.ctx)
		}
		if m != nil && m.Node(self) != nil && m.Directory.On(self) != 0 && s.loop.elected.Load() != 0 &&
			m.Directory.Votes(self) == slices.Contains(m.Directory.Targets, self) {
			return nil
		}
		if err := errors.Join(context.Cause(s.ctx), rpc.Sleep(ctx, 2*time.Millisecond)); err != nil {
			return err
		}
	}
}
