// Package machine is what a shard's log drives: its rows in Pebble, and the little state beside
// them. Applying the same entries gives the same rows and replies on every replica, so nothing
// here that writes looks at a clock.
package machine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// sessionLife is how long a shard remembers a silent client. No client retries for so long.
const sessionLife = int64(15 * time.Minute / time.Millisecond)

// A Header is the part of a [State] that seldom changes.
type Header struct {
	Shard *proto.Descriptor // replaced, never changed
	// Fenced shards refuse all reads and writes, for good.
	Fenced  bool `json:",omitempty"`
	Loading proto.Loading
	Pruned  int64 // when silent clients were last forgotten
}

// A State is all of a replica that is replicated, besides its rows.
type State struct {
	Header
	Applied  uint64
	sessions map[uint64]*session // by client
}

// A session holds the replies that a client may still ask for again.
type session struct {
	low     uint64
	seen    int64
	replies []reply // by sequence
}

type reply struct {
	sequence uint64
	body     []byte
}

// NewState returns the state of a shard without history.
func NewState(shard *proto.Descriptor, applied uint64) *State {
	return &State{Header{Shard: shard}, applied, map[uint64]*session{}}
}

// Fork returns the state of a shard that splits off s. It knows the same clients, since any
// of their writes may come again.
func (s *State) Fork(shard *proto.Descriptor, applied uint64) *State {
	child := NewState(shard, applied)
	child.Pruned = s.Pruned
	for client, old := range s.sessions {
		child.sessions[client] = &session{old.low, old.seen, slices.Clone(old.replies)}
	}
	return child
}

func (c *session) find(sequence uint64) (int, bool) {
	if n := len(c.replies); n == 0 || c.replies[n-1].sequence < sequence {
		return n, false
	}
	return slices.BinarySearchFunc(c.replies, sequence, func(r reply, n uint64) int { return cmp.Compare(r.sequence, n) })
}

func (c *session) remember(low uint64, now int64, r reply) {
	c.low, c.seen = max(c.low, low), now
	done, _ := c.find(c.low)
	c.replies = slices.Delete(c.replies, 0, done)
	i, _ := c.find(r.sequence)
	c.replies = slices.Insert(c.replies, i, r)
}

func (s *State) session(client uint64) *session {
	c := s.sessions[client]
	if c == nil {
		c = new(session)
		s.sessions[client] = c
	}
	return c
}

// prune forgets silent clients, now and then.
func (s *State) prune(now int64) (changed bool) {
	if max(now-s.Pruned, s.Pruned-now) < sessionLife/8 {
		return false
	}
	s.setHeader(Header{s.Shard, s.Fenced, s.Loading, now})
	return true
}

func (s *State) setHeader(h Header) {
	if h.Pruned != s.Pruned {
		maps.DeleteFunc(s.sessions, func(_ uint64, c *session) bool { return c.seen < h.Pruned-sessionLife })
	}
	s.Header = h
}

// A state is stored as the changes that lead to it, each of one of these kinds.
const (
	changeHeader  = 1
	changeReply   = 2
	changeApplied = 3
)

func (s *State) appendHeader(b []byte) []byte {
	text, _ := json.Marshal(s.Header) // it holds nothing that can fail
	return proto.AppendBytes(append(b, changeHeader), text)
}

func appendReply(b []byte, client, low uint64, now int64, r reply) []byte {
	return proto.AppendBytes(proto.AppendUints(append(b, changeReply), client, low, uint64(now), r.sequence), r.body)
}

func (s *State) appendApplied(b []byte) []byte {
	return proto.AppendUints(append(b, changeApplied), s.Applied)
}

// Append encodes the state as the changes that lead to it from an empty one. Equal states give
// equal bytes.
func (s *State) Append(b []byte) []byte {
	b = s.appendHeader(b)
	for _, client := range slices.Sorted(maps.Keys(s.sessions)) {
		c := s.sessions[client]
		for _, r := range c.replies {
			b = appendReply(b, client, c.low, c.seen, r)
		}
	}
	return s.appendApplied(b)
}

// Redo makes the changes that Append or an [Applier] encoded.
func (s *State) Redo(changes []byte) error {
	in := proto.Reader{Data: changes}
	for in.More() {
		switch in.Byte() {
		case changeHeader:
			var h Header
			if err := json.Unmarshal(in.Bytes(), &h); err != nil {
				return err
			}
			s.setHeader(h)
		case changeReply:
			s.session(in.Uint()).remember(in.Uint(), int64(in.Uint()), reply{in.Uint(), slices.Clone(in.Bytes())})
		case changeApplied:
			s.Applied = in.Uint()
		default:
			return proto.ErrInvalid
		}
	}
	return in.Err()
}
