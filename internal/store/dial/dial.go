// Package dial finds a cluster and its token, and connects a router to it.
//
// A *kv.Client converts to a *Conn. That is how the project's other packages reach its router.
package dial

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Settings say what to connect to. Each has a default.
type Settings struct {
	Address  string // or several, with commas between
	Token    string
	Patience time.Duration
}

// A Conn is a router that has its first map.
type Conn struct {
	settings Settings
	router   *router.Router
}

// Open connects.
func Open(ctx context.Context, s Settings) (_ *Conn, err error) {
	s.Address = rpc.FindAddress(s.Address)
	seeds := strings.Split(s.Address, ",")
	for i := range seeds {
		seeds[i] = strings.TrimSpace(seeds[i])
		if err := rpc.CheckAddress(seeds[i]); err != nil {
			return nil, err
		}
	}
	for i := 0; s.Token == "" && i < len(seeds); i++ {
		s.Token, err = rpc.FindToken(seeds[i])
	}
	if err != nil {
		return nil, err
	}
	r, err := router.New(router.Config{Seeds: func() []string { return seeds }, Token: s.Token, Patience: max(s.Patience, 0)})
	if err != nil {
		return nil, err
	}
	if _, err := r.Map(ctx); err != nil {
		r.Close()
		return nil, fmt.Errorf("connecting to the store: %w", err)
	}
	return &Conn{s, r}, nil
}

// Router returns the router, which the owner of c must close.
func (c *Conn) Router() *router.Router { return c.router }

// Settings returns the settings, with the address and the token that were found.
func (c *Conn) Settings() Settings { return c.settings }

// Map returns the directory's map, or if that does not come within a second, some node's copy.
func (c *Conn) Map(ctx context.Context) (*proto.Map, error) {
	briefly, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if m, err := c.router.Order(briefly, proto.Order{}); err == nil {
		return m, nil
	}
	return c.router.Refresh(ctx)
}

// A Location is where a key lives, whether or not it has a value.
type Location struct {
	Shard    uint64   `json:"shard"`
	Slot     int      `json:"slot"`     // in a hash collection; otherwise the bucket of its salt
	Leader   string   `json:"leader"`   // an address, or empty if there is none yet
	Replicas []string `json:"replicas"` // the addresses of the voters, the leader among them
}

// Locate asks the directory where a key lives.
func (c *Conn) Locate(ctx context.Context, collection string, key []byte) (Location, error) {
	if err := (&proto.Op{Verb: proto.Get, Key: key}).Check(); err != nil {
		return Location{}, err
	}
	if _, err := c.router.Collection(ctx, collection); err != nil {
		return Location{}, err
	}
	m, err := c.Map(ctx)
	if err != nil {
		return Location{}, err
	}
	current := m.Named(collection)
	if current == nil {
		return Location{}, fmt.Errorf("%w: %.140q", proto.ErrNoCollection, collection)
	}
	position := current.Position(key)
	shard := &current.Shards[current.Find(position)]
	at, leader := Location{Shard: uint64(shard.ID), Slot: position.Bucket()}, c.router.Leader(shard)
	for _, voter := range shard.Voters {
		if node := m.Node(voter.Node()); node != nil {
			if at.Replicas = append(at.Replicas, node.Address); node.ID == leader {
				at.Leader = node.Address
			}
		}
	}
	return at, nil
}
