// Package kv is the client of Brasa's store: named collections of keys and values, which the
// nodes of a cluster shard and replicate. Its manual is docs/store.md.
//
// What always holds:
//
//   - A write that returns nil is on the disks of a majority of its shard's replicas.
//   - A read sees every write that returned before it began, unless it is from
//     [Collection.FromFollowers].
//   - The client retries through elections, moves and splits, and a write applies once.
//   - A write that fails did not happen, unless its error is [ErrUnknown] or [ErrPartial].
//
// Everything but a [Batch] is safe for concurrent use, and one client serves a whole program.
package kv

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// The limits in bytes of an encoded key, of a value, and of all those of one call.
const (
	MaxKey     = proto.MaxKey
	MaxValue   = proto.MaxValue
	MaxRequest = proto.MaxRequest
)

// Default names the hash collection that its first use makes, and that Redis clients see.
const Default = proto.Default

// Errors, for [errors.Is].
var (
	// ErrUnavailable means that a shard or the directory had no majority, and nothing was written.
	ErrUnavailable = proto.ErrUnavailable
	// ErrUnknown means that a write may or may not take effect.
	ErrUnknown = proto.ErrUnknown
	// ErrPartial means that only some of a batch was written. See [PartialError].
	ErrPartial = errors.New("only part of the batch was written")
	// ErrCondition means that a condition of a batch did not hold.
	ErrCondition = errors.New("a condition does not hold")
	// ErrSpansShards means that the keys of an all-or-nothing batch are not in one shard.
	ErrSpansShards = proto.ErrSpansShards
	// ErrNoCollection means that no collection has that name.
	ErrNoCollection = proto.ErrNoCollection
	// ErrExists means that a collection has that name already.
	ErrExists = proto.ErrExists
	// ErrReplaced ends a scan whose collection was dropped or replaced under it.
	ErrReplaced = router.ErrReplaced
	// ErrTooLarge means that a key, a value or a call is past its limit.
	ErrTooLarge = proto.ErrTooLarge
	// ErrNotInteger means that a value to add to is no integer, or that the sum is past 64 bits.
	ErrNotInteger = errors.New("not an integer of 64 bits")
	// ErrEncoding means that a key or a value does not fit the collection's types.
	ErrEncoding = errors.New("encoding")
	// ErrInvalid means that a call cannot be carried out as it stands.
	ErrInvalid = proto.ErrInvalid
	// ErrToken means that the cluster refused the token.
	ErrToken = rpc.ErrToken
)

// A Client is a connection to all nodes of a cluster.
type Client dial.Conn

// A DialOption changes [Dial].
type DialOption func(*dial.Settings)

// Token gives the cluster's token, or its data token. The default is BRASA_TOKEN, the file that
// BRASA_TOKEN_FILE names, or the token of this user's node at the address.
func Token(token string) DialOption { return func(s *dial.Settings) { s.Token = token } }

// Patience sets how long a call waits for a shard without a leader: 10 seconds by default, and
// 2 minutes at most. A call's context can end it sooner.
func Patience(d time.Duration) DialOption { return func(s *dial.Settings) { s.Patience = d } }

// Dial connects to the cluster of the node at address, or of any of several with commas between.
// An empty address stands for BRASA_CLUSTER, or else this user's latest node on this machine.
func Dial(ctx context.Context, address string, options ...DialOption) (*Client, error) {
	settings := dial.Settings{Address: address}
	for _, option := range options {
		option(&settings)
	}
	conn, err := dial.Open(ctx, settings)
	return (*Client)(conn), err
}

func (c *Client) conn() *dial.Conn       { return (*dial.Conn)(c) }
func (c *Client) router() *router.Router { return c.conn().Router() }

// Close ends the client's calls and connections. It returns nil.
func (c *Client) Close() error {
	c.router().Close()
	return nil
}

// A Layout says how a collection is partitioned. The zero Layout is by hash.
type Layout struct {
	// Ranged partitions by key range, so that a scan asks only the shards that it needs.
	Ranged bool
	// Salt spreads neighbouring keys of a ranged collection over that many buckets, so that
	// keys which rise with time are not all written to one shard. Scans gather them in order.
	Salt int
	// Shards is how many there are at first: by default 64 by hash, or one for each bucket.
	// They split as they grow.
	Shards int
	// Replicas is the number of copies: by default 3, or one on each node while there are fewer.
	Replicas int
}

func (c *Client) create(ctx context.Context, name string, l Layout, splits [][]byte) error {
	_, err := c.router().Create(ctx, proto.Spec{
		Name: name, Ranged: l.Ranged, Salt: l.Salt, Shards: l.Shards, Replicas: l.Replicas, Splits: splits,
	})
	return err
}

// Create makes an empty collection, or fails with [ErrExists]. See also [Collection.Create].
func (c *Client) Create(ctx context.Context, name string, layout Layout) error {
	return c.create(ctx, name, layout, nil)
}

// Drop removes a collection and all its data.
func (c *Client) Drop(ctx context.Context, name string) error { return c.router().Drop(ctx, name) }

// An Info describes a collection, with the shards that it has now.
type Info struct {
	Name string
	Layout
}

// List returns the collections by name.
func (c *Client) List(ctx context.Context) ([]Info, error) {
	m, err := c.conn().Map(ctx)
	if err != nil {
		return nil, err
	}
	var list []Info
	for _, collection := range m.Collections {
		if !collection.Hidden {
			s := collection.Spec()
			list = append(list, Info{s.Name, Layout{s.Ranged, s.Salt, len(collection.Shards), s.Replicas}})
		}
	}
	slices.SortFunc(list, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}
