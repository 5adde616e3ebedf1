// Package store is a node's part of the sharded, replicated store: its replicas, each a member
// of a shard's Raft group, in one Pebble database.
//
// One goroutine, the loop, owns all replicas. In each round it takes what has arrived, steps
// Raft, and commits one batch with the new entries and the rows of those that were committed.
// Syncs, reads, scans and snapshots happen on other goroutines.
//
// What must always hold:
//
//   - No message that says an entry or a vote is stored leaves before the sync that stores it.
//   - A read is served only after a majority has confirmed the leader, after the read arrived.
//   - The spans of a node's replicas never overlap, and rows outside them are wiped.
//   - A replica that was destroyed never returns under the same ID.
//   - After an error of the disk the store stops, and acknowledges nothing more.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/directory"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// The defaults of a Config.
const (
	DefaultMemory   = 256 << 20
	DefaultMoveRate = 64 << 20
	defaultTick     = 100 * time.Millisecond
)

// Config describes a store. Zero values are the defaults.
type Config struct {
	// Home is the store's directory, which it then owns.
	Home *Home
	// Contact has the node's addresses, zone and weight.
	Contact proto.Contact
	// Found makes a new store found a cluster. Otherwise it joins that of the nodes at Seeds.
	Found bool
	Seeds func() []string
	// Peers are the members as the seeds have listed them, if any could be asked.
	Peers []proto.Node
	Token string
	// Memory bounds the cache and the write buffers. Logs take up to an eighth as much again.
	Memory int64
	// MoveRate bounds the bytes a second of the snapshots that the node sends.
	MoveRate int64
	Policy   directory.Policy
	// Elected is told the address of the directory's leader when that changes, or "".
	Elected func(address string)
	Log     *slog.Logger
	Faults  Faults
}

// Faults lets tests disturb a store.
type Faults struct {
	// Tick is Raft's unit of time. An election begins after ten to twenty.
	Tick time.Duration
	// Deliver is given each packet from a peer, to deliver never, late or often.
	Deliver func(from proto.NodeID, deliver func())
	// Step is called at each step of a snapshot, a move, a split or a load that a crash may follow.
	Step func(name string)
	// LoseReply tells whether the node drops its reply to a client's call.
	LoseReply func(*proto.Call) bool
}

// A Store is a running store.
type Store struct {
	config  Config
	log     *slog.Logger
	fs      vfs.FS
	db      *pebble.DB
	options *pebble.Options
	client  *rpc.Client
	router  *router.Router

	// ctx ends when the store closes or fails, and wg holds what runs until then.
	ctx    context.Context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup
	close  func() error
	// users is held for reading by whoever uses db on a goroutine that wg does not hold.
	users sync.RWMutex

	contacts contacts
	inbox    inbox
	loop     loop
	keeper   keeper
	// member is set once the node has an ID, and until it is removed.
	member  atomic.Bool
	rejoins bool // it was one when it started
	// view is the map with what the node knows better, or nil if that must be worked out again.
	view atomic.Pointer[proto.Map]
	// wipes counts the spans whose rows have been removed or replaced. A read that the loop has
	// cleared is void if it has changed since.
	wipes     atomic.Uint64
	snapshots chan snapshotJob
	pacer     pacer
}

// ErrClosed is the cause of a store's end if nothing went wrong.
var ErrClosed = fmt.Errorf("%w: the node is stopping", rpc.ErrUnreachable)

// Open starts a store. It serves once its routes are served, and joins in the background.
func Open(c Config) (_ *Store, err error) {
	c.Memory, c.MoveRate = cmp.Or(c.Memory, DefaultMemory), cmp.Or(c.MoveRate, DefaultMoveRate)
	c.Contact.Weight, c.Faults.Tick = cmp.Or(c.Contact.Weight, 1), cmp.Or(c.Faults.Tick, defaultTick)
	s := &Store{config: c, log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)), fs: c.Home.fs}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	s.inbox.wake, s.inbox.ended, s.keeper.poked = make(chan struct{}, 1), make(chan struct{}), make(chan struct{}, 1)
	s.snapshots = make(chan snapshotJob, proto.MaxShards)
	defer func() {
		if cause, failed := recovered(recover()); failed {
			s.fail(cause)
			err = cause
		}
		if err != nil {
			err = errors.Join(fmt.Errorf("the store in %s: %w", c.Home.path, err), s.Close())
		}
	}()
	if s.client, err = rpc.NewClient(c.Token); err != nil {
		return nil, err
	}
	if s.router, err = router.New(router.Config{Seeds: s.seeds, Token: c.Token, InNode: true, Local: s}); err != nil {
		return nil, err
	}
	if err := s.openDisk(); err != nil {
		return nil, err
	}
	if err := s.contacts.boot(c.Home, c.Contact, c.Found); err != nil {
		return nil, err
	}
	for _, peer := range c.Peers {
		s.contacts.learn(peer.Contact)
	}
	if err := s.loop.recover(s); err != nil {
		return nil, err
	}
	s.rejoins = s.member.Load()
	s.spawn(s.loop.run)
	s.spawn(s.loop.sync)
	s.spawn(s.stayInTouch)
	s.spawn(s.keep)
	s.spawn(s.takeCensuses)
	for range snapshotSenders {
		s.spawn(s.sendSnapshots)
	}
	return s, nil
}

// spawn runs f until the store ends. Pebble reports a failed write by panicking, which must
// stop this store and not the process's other work, without a word to any client.
func (s *Store) spawn(f func()) {
	s.wg.Go(func() {
		defer func() {
			if err, ok := recovered(recover()); ok {
				s.fail(err)
			}
		}()
		f()
	})
}

func (s *Store) fail(err error) {
	if s.ctx.Err() == nil {
		s.cancel(fmt.Errorf("the store in %s has stopped: %w", s.config.Home.path, err))
	}
}

func (s *Store) step(name string) {
	if s.config.Faults.Step != nil {
		s.config.Faults.Step(name)
	}
}

// Router returns a client that reaches this node's replicas directly.
func (s *Store) Router() *router.Router { return s.router }

// Context ends when the store has failed or is closed, with that as its cause.
func (s *Store) Context() context.Context { return s.ctx }

// HandOver passes the node's leaderships to others, and returns when it has none that another
// could take, or ctx ends. The node takes none back.
func (s *Store) HandOver(ctx context.Context) {
	for handing := true; handing && rpc.Sleep(ctx, s.config.Faults.Tick/10) == nil; {
		handing, _ = ask(ctx, s, (*loop).handOver)
	}
}

// Halt stops the store as a power cut would: what is not synced by now is never acknowledged.
func (s *Store) Halt() { s.cancel(ErrClosed) }

// Close stops the store and releases its directory. It may be called again.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() (err error) {
	s.cancel(ErrClosed)
	if s.router != nil {
		s.router.Close()
	}
	if s.client != nil {
		s.client.Close()
	}
	s.wg.Wait()
	s.users.Lock()
	defer s.users.Unlock()
	// A database that has failed may hold its locks for ever.
	if s.db != nil && errors.Is(context.Cause(s.ctx), ErrClosed) {
		err = s.db.Close()
	}
	return errors.Join(err, s.config.Home.Release())
}

// enter reports whether the database may be used, until leave.
func (s *Store) enter() bool {
	if s.users.RLock(); s.ctx.Err() != nil {
		s.users.RUnlock()
		return false
	}
	return true
}

func (s *Store) leave() { s.users.RUnlock() }

func now() int64 { return time.Now().UnixMilli() }
