package machine

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// maxGrowth bounds what a request reads, and writes beyond its own size. Once an entry's requests
// have passed it together, the rest must come again: a few bytes can rewrite a whole value.
const maxGrowth = 2 * proto.MaxRequest

// An Applier carries out one replica's committed requests, between Begin and End, into a batch.
// That batch must be committed before the next Begin for the replica.
type Applier struct {
	// Stored, unless 0, says that the rows of the next request are in the database already, from a
	// [Table] of that many.
	Stored uint64

	db    *pebble.DB
	batch *pebble.Batch
	state *State
	err   error

	prefix  int    // the length of key's part that names the collection
	key     []byte // in Pebble, of the operation at hand
	ops     []placed
	results []byte
	loaded  []byte // what cells read from Pebble point to
	changes []byte
	written int64

	grown, grownBefore int // since Begin, and of that before the entry at hand

	// Writes wait here, so that later operations see them and an atomic batch can take them
	// back. Most runs have only blind writes, so they are indexed only once something reads.
	writes  []write
	indexed int
	index   map[string]int
}

type placed struct {
	proto.Op
	bucket int
}

type write struct {
	bucket int
	key    []byte
	cell
}

// NewApplier returns an Applier for the replicas in db.
func NewApplier(db *pebble.DB) *Applier { return &Applier{db: db, index: map[string]int{}} }

// Begin starts on a replica.
func (a *Applier) Begin(state *State, batch *pebble.Batch) {
	a.state, a.batch, a.changes, a.written = state, batch, a.changes[:0], 0
	a.grown, a.grownBefore = 0, 0
	a.key = appendPrefix(a.key[:0], state.Shard.Collection)
	a.prefix = len(a.key)
}

// NextEntry reports whether the batch has room for another entry, and if so starts on it.
func (a *Applier) NextEntry() bool {
	a.grownBefore = a.grown
	return a.grown <= maxGrowth
}

// End returns the changes to the state, which must go into the same batch, and the bytes written.
func (a *Applier) End() (changes []byte, written int64, _ error) {
	a.Flush()
	a.changes = a.state.appendApplied(a.changes)
	return a.changes, a.written, a.err
}

// SetHeader changes the state's header.
func (a *Applier) SetHeader(h Header) {
	a.state.setHeader(h)
	a.changes = a.state.appendHeader(a.changes)
}

// Flush moves the writes so far into the batch.
func (a *Applier) Flush() {
	var expires [binary.MaxVarintLen64]byte
	for i := range a.writes {
		w := &a.writes[i]
		a.place(w.bucket, w.key)
		if a.written += int64(len(a.key) + len(w.value)); !w.found {
			a.fail(a.batch.Delete(a.key, nil))
			continue
		}
		size := binary.PutUvarint(expires[:], uint64(w.expires))
		op := a.batch.SetDeferred(len(a.key), size+len(w.value))
		copy(op.Key, a.key)
		copy(op.Value[copy(op.Value, expires[:size]):], w.value)
		a.fail(op.Finish())
	}
	a.forget(0)
	clear(a.ops)
	if a.loaded = a.loaded[:0]; cap(a.loaded) > 1<<20 {
		a.loaded = nil
	}
}

// forget takes back all but the first n writes.
func (a *Applier) forget(n int) {
	clear(a.writes[n:])
	if a.writes = a.writes[:n]; a.indexed > n {
		clear(a.index)
		a.indexed = 0
	}
}

func (a *Applier) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *Applier) place(bucket int, key []byte) proto.Position {
	a.key = proto.AppendPosition(a.key[:a.prefix], bucket, key)
	return a.key[a.prefix:]
}

// Apply carries out a request that its leader took at the time now. The reply is the caller's
// to keep, and not to change.
func (a *Applier) Apply(q *proto.Request, now int64) proto.Reply {
	s := a.state
	if s.prune(now) {
		a.changes = s.appendHeader(a.changes)
	}
	// A repeated request is looked up before its bounds are checked, since the shard may have
	// split after it took effect.
	c := s.sessions[q.Client]
	if c != nil {
		if i, found := c.find(q.Sequence); found {
			return proto.Reply{Status: proto.Done, Body: c.replies[i].body}
		} else if q.Sequence < c.low {
			return proto.Reply{Status: proto.Refused, Body: []byte("the client has given this write up")}
		}
	}
	switch {
	case !s.Shard.Contains(q.At):
		return proto.Reply{Status: proto.Moved}
	case s.Fenced:
		return proto.Reply{Status: proto.Closed}
	case a.grown-a.grownBefore > maxGrowth:
		return proto.Reply{Status: proto.Busy}
	}
	a.results = a.results[:0]
	var status proto.Status
	if q.Kind == proto.Load {
		status = a.load(q.Body, now)
	} else {
		status = a.run(q.Body, q.Kind == proto.Atomic, now)
	}
	if status != proto.Done {
		return proto.Reply{Status: status}
	}
	r := reply{q.Sequence, keep(a.results)}
	if cap(a.results) > 1<<20 {
		a.results = nil
	}
	if q.Client != 0 {
		if c == nil {
			c = s.session(q.Client)
		}
		c.remember(q.Low, now, r)
		a.changes = appendReply(a.changes, q.Client, q.Low, now, r)
	}
	return proto.Reply{Status: proto.Done, Body: r.body}
}

// plain is the results of blind writes.
var plain [1024]byte

func keep(results []byte) []byte {
	if n := len(results); n <= len(plain) && bytes.Equal(results, plain[:n]) {
		return plain[:n:n]
	}
	return slices.Clone(results)
}

// parse fills a.ops, and reports whether all their keys are the shard's.
func (a *Applier) parse(body []byte) bool {
	shard := a.state.Shard
	a.ops = a.ops[:0]
	for in := (proto.Reader{Data: body}); in.More(); {
		a.ops = append(a.ops, placed{})
		op := &a.ops[len(a.ops)-1]
		op.Read(&in)
		if op.bucket = proto.Bucket(op.Key, shard.Buckets); !shard.Contains(a.place(op.bucket, op.Key)) {
			return false
		}
	}
	return true
}

func (a *Applier) run(body []byte, atomic bool, now int64) proto.Status {
	if !a.parse(body) {
		return proto.Spans
	}
	before, limit := len(a.writes), a.grown+maxGrowth
	for i := range a.ops {
		op := &a.ops[i]
		var stored cell
		if !blind(&op.Op) {
			stored = a.get(op)
		}
		res, next, writes := operate(&op.Op, stored, now)
		// What an operation reads bounds what it returns, and what it writes beyond its own size.
		a.grown += len(stored.value) + max(len(next.value)-len(op.Value), 0)
		if writes {
			a.writes = append(a.writes, write{op.bucket, op.Key, next})
		}
		if atomic && res.Code != proto.OK && op.Flags&proto.Optional == 0 {
			a.forget(before)
			a.abort(i, res)
			break
		}
		if a.results = res.Append(a.results); a.grown > limit && i+1 < len(a.ops) {
			if !atomic {
				break
			}
			a.forget(before)
			return proto.Oversize
		}
	}
	return proto.Done
}

// abort gives every operation but the one that failed the code Aborted.
func (a *Applier) abort(failed int, res proto.Result) {
	a.results = a.results[:0]
	for i := range a.ops {
		if i == failed {
			a.results = res.Append(a.results)
		} else {
			a.results = (&proto.Result{Code: proto.Aborted}).Append(a.results)
		}
	}
}

func (a *Applier) get(op *placed) (c cell) {
	for ; a.indexed < len(a.writes); a.indexed++ {
		a.index[string(a.writes[a.indexed].key)] = a.indexed
	}
	if i, ok := a.index[string(op.Key)]; ok {
		return a.writes[i].cell
	}
	a.place(op.bucket, op.Key)
	if len(a.loaded) > 64<<10 { // cells that are still needed keep the old one alive
		a.loaded = nil
	}
	var err error
	c, a.loaded, err = load(a.db, a.key, a.loaded)
	a.fail(err)
	return c
}
