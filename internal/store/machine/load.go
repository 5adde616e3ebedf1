package machine

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// load carries out a step of a bulk load. Nothing reads a hidden collection, so its writes
// may go to the batch at any time.
func (a *Applier) load(body []byte, now int64) proto.Status {
	in := proto.Reader{Data: body}
	step, attempt, h := proto.LoadStep(in.Byte()), in.Uint(), a.state.Header
	switch {
	case h.Loading.Sealed || attempt == 0:
	case step == proto.LoadBegin && attempt > h.Loading.Attempt:
		if a.Flush(); h.Loading.Rows > 0 {
			bounds := Bounds(h.Shard.Collection, h.Shard.Span)
			a.fail(a.batch.DeleteRange(bounds.Start, bounds.End, nil))
		}
		h.Loading = proto.Loading{Attempt: attempt}
	case attempt != h.Loading.Attempt:
	case step == proto.LoadRows:
		if a.Stored == 0 {
			if status := a.run(in.Data, false, now); status != proto.Done {
				return status
			}
			h.Loading.Rows += uint64(len(a.results)) // a byte for each blind write
		}
		h.Loading.Rows += a.Stored
		h.Loading.Sum += xxhash.Sum64(in.Data)
	case step == proto.LoadSeal:
		h.Loading.Sealed = true
	}
	if h.Loading != a.state.Loading {
		a.SetHeader(h)
	}
	a.results = h.Loading.Append(a.results[:0])
	return proto.Done
}

// Bulk returns the operations of a request, if applying it next would store them as rows of a load.
func (s *State) Bulk(q *proto.Request) []byte {
	in := proto.Reader{Data: q.Body}
	if q.Kind != proto.Load || proto.LoadStep(in.Byte()) != proto.LoadRows || in.Uint() != s.Loading.Attempt ||
		s.Loading.Attempt == 0 || s.Loading.Sealed || s.Fenced || !s.Shard.Contains(q.At) {
		return nil
	}
	if c := s.sessions[q.Client]; c != nil {
		if _, repeated := c.find(q.Sequence); repeated || q.Sequence < c.low {
			return nil
		}
	}
	return in.Data
}

// Table calls set with Pebble's key and value for each operation that [State.Bulk] gave, and
// returns their number. It gives up, with 0, unless they are all plain rows of the shard, in order.
func Table(shard *proto.Descriptor, ops []byte, now int64, set func(key, value []byte) error) (rows uint64, _ error) {
	key, last := appendPrefix(nil, shard.Collection), appendPrefix(nil, shard.Collection)
	prefix := len(key)
	var op proto.Op
	var value []byte
	for in := (proto.Reader{Data: ops}); in.More(); rows++ {
		op.Read(&in)
		key = proto.AppendPosition(key[:prefix], proto.Bucket(op.Key, shard.Buckets), op.Key)
		c := cell{true, op.Value, deadline(&op, now)}
		if !blind(&op) || c.expired(now) || !shard.Contains(key[prefix:]) || bytes.Compare(last, key) >= 0 {
			return 0, nil
		}
		value = append(binary.AppendUvarint(value[:0], uint64(c.expires)), c.value...)
		if err := set(key, value); err != nil {
			return 0, err
		}
		key, last = last, key
	}
	return rows, nil
}
