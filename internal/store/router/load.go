package router

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	renewInterval = 5 * time.Second
	chunkBytes    = 2 << 20
)

// A Stage is a hidden collection that a bulk load fills. It lasts while its maker renews it,
// so the stage of a process that dies is dropped. It neither splits nor can be read.
type Stage struct {
	Collection *proto.Collection
	router     *Router
	stop       func()
}

// Stage makes a hidden collection. The caller must Publish or Abandon it.
func (r *Router) Stage(ctx context.Context, spec proto.Spec) (*Stage, error) {
	c, err := r.create(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	renewing, cancel := context.WithCancel(r.ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for rpc.Sleep(renewing, renewInterval) == nil {
			_, _ = r.Order(renewing, proto.Order{Renew: c.ID}) // if it has lapsed, its writers say so
		}
	})
	return &Stage{c, r, func() { cancel(); wg.Wait() }}, nil
}

// Abandon drops the stage, unless it is being published.
func (s *Stage) Abandon(ctx context.Context) error {
	s.stop()
	_, err := s.router.Order(ctx, proto.Order{Abandon: s.Collection.ID})
	return err
}

// Publish checks that each shard is sealed with what its receipt says, and then gives the
// stage its name, in one step for all clients. With replace, it may take that of another
// collection. Once the directory has accepted that, it finishes by itself.
func (s *Stage) Publish(ctx context.Context, receipts []proto.Loading, replace bool) error {
	r, c := s.router, s.Collection
	if len(receipts) != len(c.Shards) {
		return fmt.Errorf("%w: %d receipts for %d shards", proto.ErrInvalid, len(receipts), len(c.Shards))
	}
	shards := make([]int, len(c.Shards))
	for i := range shards {
		shards[i] = i
	}
	states, err := r.load(ctx, c, shards, []byte{byte(proto.LoadSeal), 0}) // no attempt has the number 0
	if err != nil {
		return err
	}
	for i, state := range states {
		if !state.Sealed || state != receipts[i] {
			return fmt.Errorf("shard %d of %s holds %+v, but its writer reported %+v", c.Shards[i].ID, c.Name, state, receipts[i])
		}
	}
	if _, err = r.Order(ctx, proto.Order{Publish: c.ID, Replace: replace}); err == nil {
		s.stop()
		_, err = r.Await(ctx, "the old shards to be fenced", func(m *proto.Map) bool {
			now := m.Collection(c.ID)
			return now == nil || !now.Hidden
		})
	}
	if errors.Is(err, proto.ErrUnavailable) {
		return fmt.Errorf("%w: %s may yet get its new rows, all at once: %s", proto.ErrUnknown, c.Name, err.Error())
	}
	return err
}

// load sends one step to some shards of a stage.
func (r *Router) load(ctx context.Context, c *proto.Collection, shards []int, body []byte) ([]proto.Loading, error) {
	var held lease
	defer r.sequences.release(&held)
	first, low := r.sequences.take(&held, len(shards))
	errands := make([]errand, len(shards))
	for i, shard := range shards {
		errands[i].shard = &c.Shards[shard]
		errands[i].call.Request = proto.Request{
			Kind: proto.Load, Collection: c.ID, At: c.Shards[shard].Start,
			Client: r.sequences.client, Sequence: first + uint64(i), Low: low, Body: body,
		}
	}
	r.deliver(ctx, c, errands)
	states := make([]proto.Loading, len(shards))
	for i := range errands {
		switch e := &errands[i]; {
		case errors.Is(e.err, errReplaced):
			return nil, fmt.Errorf("the load of %s was abandoned, or lost touch with the directory for too long", c.Name)
		case e.err != nil:
			return nil, e.err
		case e.reply.Status != proto.Done:
			return nil, fmt.Errorf("%w: a row does not belong to shard %d of %s", proto.ErrInvalid, e.shard.ID, c.Name)
		}
		states[i].Read(&proto.Reader{Data: errands[i].reply.Body})
	}
	return states, nil
}

// A Filler is one attempt to fill one shard of a stage. Of several attempts the highest takes
// the shard over, until one seals it.
type Filler struct {
	router     *Router
	collection *proto.Collection
	shard      int
	sent       proto.Loading
	chunk      []byte
	head       int           // the length of a chunk without rows
	state      proto.Loading // the shard's, as last seen
	flying     chan flight   // of the chunk that is being sent
}

type flight struct {
	states []proto.Loading
	err    error
}

// Fill begins an attempt, whose number is above 0, on the shard with that index. Any process
// may call it, with a copy of the stage's collection.
func (r *Router) Fill(ctx context.Context, c *proto.Collection, shard int, attempt uint64) (*Filler, error) {
	if _, err := r.Await(ctx, "the map of "+c.Name, func(m *proto.Map) bool { return m.NextCollection > c.ID }); err != nil {
		return nil, err
	}
	f := &Filler{router: r, collection: c, shard: shard, sent: proto.Loading{Attempt: attempt}}
	f.launch(ctx, f.step(proto.LoadBegin))
	return f, nil
}

func (f *Filler) step(step proto.LoadStep) []byte {
	return binary.AppendUvarint([]byte{byte(step)}, f.sent.Attempt)
}

// launch sends a step while the caller prepares the next.
func (f *Filler) launch(ctx context.Context, body []byte) {
	flying := make(chan flight, 1)
	f.flying = flying
	f.router.background(func() {
		states, err := f.router.load(ctx, f.collection, []int{f.shard}, body)
		flying <- flight{states, err}
	})
}

func (f *Filler) land() error {
	if f.flying == nil {
		return nil
	}
	flight := <-f.flying
	if f.flying = nil; flight.err == nil {
		f.state = flight.states[0]
	}
	return flight.err
}

// Add takes a row of the shard. Rows in the order of their positions load fastest. Of equal
// keys the last stays.
func (f *Filler) Add(ctx context.Context, row proto.Row) error {
	op := proto.Op{Verb: proto.Put, Key: row.Key, Value: row.Value, Expiry: row.Expires}
	if row.Expires != 0 {
		op.Flags = proto.Absolute
	}
	if err := op.Check(); err != nil {
		return err
	}
	if f.chunk == nil {
		f.chunk = f.step(proto.LoadRows)
		f.head = len(f.chunk)
	} else if len(f.chunk) > chunkBytes/64 { // a shard with few rows needs no whole chunk
		f.chunk = slices.Grow(f.chunk, chunkBytes+chunkBytes/64-len(f.chunk))
	}
	f.sent.Rows++
	if f.chunk = op.Append(f.chunk); len(f.chunk) < chunkBytes {
		return nil
	}
	return f.flush(ctx)
}

func (f *Filler) flush(ctx context.Context) error {
	chunk := f.chunk
	f.chunk = nil
	if err := f.land(); err != nil || chunk == nil || f.state.Sealed || f.state.Attempt != f.sent.Attempt {
		return err
	}
	f.sent.Sum += xxhash.Sum64(chunk[f.head:])
	f.launch(ctx, chunk)
	return nil
}

// ErrOvertaken means that a higher attempt has taken the shard over, and has not sealed it yet.
var ErrOvertaken = errors.New("a later attempt is filling the shard")

// Seal ends the attempt and returns the shard's receipt, which is that of another attempt if
// one sealed it first. After ErrOvertaken it may be called again.
func (f *Filler) Seal(ctx context.Context) (proto.Loading, error) {
	err := f.flush(ctx)
	if err = errors.Join(err, f.land()); err == nil {
		f.launch(ctx, f.step(proto.LoadSeal))
		err = f.land()
	}
	switch f.sent.Sealed = true; {
	case err != nil:
		return proto.Loading{}, err
	case !f.state.Sealed:
		return proto.Loading{}, ErrOvertaken
	case f.state.Attempt == f.sent.Attempt:
		return f.sent, nil
	}
	return f.state, nil
}
