// Package router is the store's client. It keeps the map, sends each operation to the leader
// of its shard, follows "moved" replies, and retries. The Go package, the proxy port and the
// directory all go through it.
//
// What must always hold:
//
//   - A write that is sent again keeps its sequence number, so it applies once.
//   - An error says that nothing was written, unless it is [proto.ErrUnknown].
//   - No call waits longer than the router's patience for a shard without a leader.
package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// DefaultPatience is how long a call tries, which covers several elections.
	DefaultPatience = 10 * time.Second
	// MaxPatience is well below the time for which shards remember a client's writes.
	MaxPatience = 2 * time.Minute
)

// Local is the store of the node that a router runs in.
type Local interface {
	// View returns the node's ID and its map, or nil while it is not a member.
	View() (proto.NodeID, *proto.Map)
	// Submit answers each call in time.
	Submit(calls ...*proto.Call)
	// Finish carries out a read whose reply is Cleared.
	Finish(*proto.Call)
}

// Config describes a router.
type Config struct {
	// Seeds returns addresses of nodes, to ask for the first map.
	Seeds func() []string
	Token string
	// InNode is set in a node, and Local in one that has a store.
	InNode   bool
	Local    Local
	Patience time.Duration
}

// A Router is safe for concurrent use.
type Router struct {
	config Config
	client *rpc.Client
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	sequences sequences
	turn      atomic.Uint64 // spreads stale reads
	fetched   atomic.Pointer[proto.Map]
	viewed    atomic.Pointer[proto.Map] // the local node's last, for when it has none any more
	fetching  chan struct{}             // holds one token
	fetchedAt time.Time                 // guarded by that token
	fetchErr  error

	mu      sync.RWMutex
	links   map[proto.NodeID]*link
	leaders map[proto.ShardID]proto.NodeID // where they differ from the map's
}

var errClosed = fmt.Errorf("%w: the client is closed", proto.ErrUnavailable)

// New returns a router, which connects when it is first used.
func New(config Config) (*Router, error) {
	client, err := rpc.NewClient(config.Token)
	if err != nil {
		return nil, err
	}
	config.Patience = min(cmp.Or(config.Patience, DefaultPatience), MaxPatience)
	if !config.InNode {
		client.Through(config.Seeds()...)
	}
	r := &Router{
		config: config, client: client, fetching: make(chan struct{}, 1),
		links: map[proto.NodeID]*link{}, leaders: map[proto.ShardID]proto.NodeID{},
	}
	r.sequences.init(rand.Uint64() | 1)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

// Close ends all calls.
func (r *Router) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.client.Close()
	r.wg.Wait()
}

// known returns the latest map at hand, and the ID of the local node, or 0. Once it has returned a
// map, it never returns nil.
func (r *Router) known() (self proto.NodeID, m *proto.Map) {
	if r.config.Local != nil {
		if self, m = r.config.Local.View(); m == nil {
			m = r.viewed.Load()
		} else if m != r.viewed.Load() {
			r.viewed.Store(m)
		}
	}
	if fetched := r.fetched.Load(); m == nil || fetched != nil && (fetched.Version > m.Version || fetched.Version == m.Version && fetched.Ahead) {
		m = fetched
	}
	return self, m
}

// Map returns the map that the router has, and fetches one if it has none. It may be out of date.
func (r *Router) Map(ctx context.Context) (*proto.Map, error) {
	if _, m := r.known(); m != nil {
		return m, nil
	}
	return r.Refresh(ctx)
}

// Refresh asks some node for its map. That needs no majority, and may be a little out of date;
// an empty [Router.Order] gives the directory's own.
func (r *Router) Refresh(ctx context.Context) (*proto.Map, error) {
	asked := time.Now()
	select {
	case r.fetching <- struct{}{}:
		defer func() { <-r.fetching }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.fetchedAt.Before(asked) { // otherwise one ended meanwhile
		err := r.fetch(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r.fetchedAt, r.fetchErr = time.Now(), err
	}
	_, m := r.known()
	return m, r.fetchErr
}

// fetch takes the first map to arrive. It asks one more node whenever one fails or is slow.
func (r *Router) fetch(ctx context.Context) error {
	type answer struct {
		m   *proto.Map
		err error
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addresses := r.addresses()
	answers := make(chan answer, len(addresses))
	var failure error
	for asked, failed := 0, 0; failed < len(addresses); {
		if asked < len(addresses) {
			address := addresses[asked]
			asked++
			wg.Go(func() {
				m, err := rpc.Ask[*proto.Map](ctx, r.client, address, rpc.RouteMap, MapRequest{r.config.InNode})
				answers <- answer{m, err}
			})
		}
		select {
		case a := <-answers:
			if a.err == nil {
				a.err = r.adopt(a.m)
			}
			if a.err == nil {
				return nil
			}
			failure = cmp.Or(failure, a.err)
			failed++
		case <-time.After(100 * time.Millisecond):
		}
	}
	if failure == nil || errors.Is(failure, rpc.ErrUnreachable) {
		return fmt.Errorf("%w: %w", proto.ErrUnavailable, cmp.Or(failure, errors.New("no node is known")))
	}
	return failure
}

// addresses returns the map's nodes in random order, and then the seeds.
func (r *Router) addresses() (addresses []string) {
	if self, m := r.known(); m != nil {
		for _, i := range rand.Perm(len(m.Nodes)) {
			if m.Nodes[i].ID != self || len(m.Nodes) == 1 {
				addresses = append(addresses, m.Nodes[i].Address)
			}
		}
	}
	for _, seed := range r.config.Seeds() {
		if !slices.Contains(addresses, seed) {
			addresses = append(addresses, seed)
		}
	}
	return addresses
}

// adopt keeps m unless it is older than the router's.
func (r *Router) adopt(m *proto.Map) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.fetched.Load()
	if _, known := r.known(); known != nil && known.Cluster != m.Cluster {
		return fmt.Errorf("%w: the node belongs to another cluster than the one first reached", rpc.ErrRefused)
	}
	if old == nil || m.Version >= old.Version {
		r.fetched.Store(m)
	}
	return nil
}

// Collection returns the collection of that name, as the router's map has it. If the map has
// none it asks the directory, and it makes the default collection.
func (r *Router) Collection(ctx context.Context, name string) (*proto.Collection, error) {
	m, err := r.Map(ctx)
	if err != nil {
		return nil, err
	}
	if c := m.Named(name); c != nil {
		return c, nil
	}
	if name == proto.Default {
		if c, err := r.Create(ctx, proto.Spec{Name: name}); !errors.Is(err, proto.ErrExists) {
			return c, err
		}
	}
	return r.Current(ctx, name)
}

// Leader returns the node that the router takes for a shard's leader.
func (r *Router) Leader(s *proto.Shard) proto.NodeID {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return cmp.Or(r.leaders[s.ID], s.Leader, s.Preferred())
}

func (r *Router) noteLeader(s *proto.Shard, node proto.NodeID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.leaders) > 2*proto.MaxShards { // most are of dropped collections
		clear(r.leaders)
	}
	if r.leaders[s.ID] = node; node == s.Leader {
		delete(r.leaders, s.ID)
	}
}

// sequences numbers a client's writes, and knows the lowest that is still open.
type sequences struct {
	client uint64

	mu   sync.Mutex
	next uint64
	open lease // the ring's head; the rest are in rising order
}

// A lease holds the numbers from first on open.
type lease struct {
	first      uint64
	prev, next *lease
}

func (s *sequences) init(client uint64) {
	s.client, s.next = client, 1
	s.open.prev, s.open.next = &s.open, &s.open
}

// take returns the first of n new numbers, and the lowest open one. They are open until release.
func (s *sequences) take(l *lease, n int) (first, low uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first = s.next
	s.next += uint64(n)
	if l.next == nil {
		*l = lease{first, s.open.prev, &s.open}
		l.prev.next, s.open.prev = l, l
	}
	return first, s.open.next.first
}

func (s *sequences) release(l *lease) {
	if l.first != 0 {
		s.mu.Lock()
		l.prev.next, l.next.prev = l.next, l.prev
		s.mu.Unlock()
		*l = lease{}
	}
}

// background runs f on a goroutine that Close waits for, or at once if the router is closed.
func (r *Router) background(f func()) {
	r.mu.RLock()
	open := r.ctx.Err() == nil
	if open {
		r.wg.Go(f)
	}
	r.mu.RUnlock()
	if !open {
		f()
	}
}
