package machine

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

type shard struct {
	t       *testing.T
	db      *pebble.DB
	state   *State
	redone  *State // from the changes alone
	applier *Applier
}

func newShard(t *testing.T, buckets int) *shard {
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	d := &proto.Descriptor{Collection: 7, Buckets: buckets, Span: proto.Span{Start: proto.At(0, nil), End: proto.At(buckets, nil)}}
	return &shard{t, db, NewState(d, 0), NewState(d, 0), NewApplier(db)}
}

// apply carries out requests in one batch.
func (s *shard) apply(now int64, requests ...proto.Request) (replies []proto.Reply) {
	s.t.Helper()
	batch := s.db.NewBatch()
	s.applier.Begin(s.state, batch)
	for _, q := range requests {
		replies = append(replies, s.applier.Apply(&q, now))
	}
	changes, _, err := s.applier.End()
	if err != nil || batch.Commit(pebble.NoSync) != nil || s.redone.Redo(changes) != nil {
		s.t.Fatal("the batch failed: ", err)
	}
	if !bytes.Equal(s.state.Append(nil), s.redone.Append(nil)) {
		s.t.Fatal("the changes do not lead to the state")
	}
	return replies
}

func (s *shard) request(kind proto.Kind, sequence uint64, ops ...proto.Op) proto.Request {
	q := proto.Request{Kind: kind, Client: 1, Sequence: sequence, Low: max(sequence, 5) - 5}
	q.At = proto.At(proto.Bucket(ops[0].Key, s.state.Shard.Buckets), ops[0].Key)
	for _, op := range ops {
		q.Body = op.Append(q.Body)
	}
	return q
}

func results(reply proto.Reply) (all []proto.Result) {
	for in := (proto.Reader{Data: reply.Body}); in.More(); {
		all = append(all, proto.Result{})
		all[len(all)-1].Read(&in)
	}
	return all
}

type entry struct {
	value   string
	expires int64
}

// simple does to a map what a few kinds of operations do, and reports whether op ended OK.
func simple(rows map[string]entry, op proto.Op, now int64) bool {
	maps.DeleteFunc(rows, func(_ string, e entry) bool { return e.expires != 0 && e.expires <= now })
	old, found := rows[string(op.Key)]
	if op.When == proto.IfAbsent && found || op.When == proto.IfEqual && (!found || old.value != string(op.Old)) {
		return false
	}
	switch op.Verb {
	case proto.Put:
		rows[string(op.Key)] = entry{string(op.Value), min(op.Expiry, 1) * (now + op.Expiry)}
	case proto.Delete:
		delete(rows, string(op.Key))
	case proto.Add:
		n, _ := strconv.Atoi(old.value)
		rows[string(op.Key)] = entry{strconv.Itoa(n + 1), old.expires}
	}
	return true
}

func TestRandomBatchesAndScansMatchAMap(t *testing.T) {
	for _, buckets := range []int{1, 4, proto.Slots} {
		random := rand.New(rand.NewPCG(1, uint64(buckets)))
		s, model, sequence := newShard(t, buckets), map[string]entry{}, uint64(0)
		key := func() []byte { return fmt.Appendf(nil, "%x", random.IntN(40)) }
		for now := int64(1); now < 300; now++ {
			var requests []proto.Request
			var codes [][]bool
			for range 1 + random.IntN(3) {
				kind, next := proto.Write+proto.Kind(random.IntN(2)), maps.Clone(model)
				var ops []proto.Op
				var oks []bool
				for range 1 + random.IntN(4) {
					op := proto.Op{Verb: []proto.Verb{proto.Put, proto.Put, proto.Delete, proto.Add}[random.IntN(4)], Key: key(), N: 1}
					op.When = []proto.Condition{proto.Always, proto.Always, proto.IfAbsent, proto.IfEqual}[random.IntN(4)]
					if op.Old = []byte(strconv.Itoa(random.IntN(3))); op.Verb == proto.Put {
						op.Value, op.Expiry = []byte(strconv.Itoa(random.IntN(3))), int64(random.IntN(2)*random.IntN(30))
					}
					ops, oks = append(ops, op), append(oks, simple(next, op, now))
				}
				if kind == proto.Atomic && slices.Contains(oks, false) {
					clear(oks)
				} else {
					model = next
				}
				sequence++
				requests, codes = append(requests, s.request(kind, sequence, ops...)), append(codes, oks)
			}
			// Each comes twice, and must apply once.
			for i, reply := range s.apply(now, slices.Concat(requests, requests)...) {
				for j, res := range results(reply) {
					if (res.Code == proto.OK) != codes[i%len(codes)][j] {
						t.Fatalf("at %d, operation %d of request %d ended as %d", now, j, i, res.Code)
					}
				}
			}
			simple(model, proto.Op{Verb: proto.Get}, now)
			s.expectScan(model, proto.Keys{From: key()[:1], To: key()[:random.IntN(2)]}, now)
		}
	}
}

func (s *shard) expectScan(model map[string]entry, keys proto.Keys, now int64) {
	s.t.Helper()
	var want []string
	for _, key := range slices.Sorted(maps.Keys(model)) {
		if key >= string(keys.From) && (len(keys.To) == 0 || key < string(keys.To)) {
			want = append(want, fmt.Sprint(key, model[key]))
		}
	}
	for _, byKey := range []bool{true, false} {
		scanner, err := NewScanner(s.db, s.state.Shard, proto.Query{Span: keys.Span(s.state.Shard.Buckets), Keys: keys, ByKey: byKey, Limit: 3, Bytes: 99}, now)
		var got []string
		for page := (proto.Page{More: true}); page.More && err == nil; {
			page, err = scanner.Next()
			var row proto.Row
			for in := (proto.Reader{Data: page.Rows}); in.More(); {
				row.Read(&in)
				got = append(got, fmt.Sprint(string(row.Key), entry{string(row.Value), row.Expires}))
			}
		}
		if !byKey {
			slices.Sort(got)
			slices.Sort(want)
		}
		if err != nil || scanner.Close() != nil || !slices.Equal(got, want) {
			s.t.Fatalf("scanning %q gave %v, %v, want %v", keys, got, err, want)
		}
	}
}

// Both requests were taken before the split, and are applied after it.
func TestBoundsAreCheckedAtApply(t *testing.T) {
	s := newShard(t, 1)
	add := func(key string) proto.Op { return proto.Op{Verb: proto.Add, Key: []byte(key), N: 1} }
	before := s.request(proto.Write, 1, add("a"), add("z"))
	first := s.apply(1, before)[0]
	left := *s.state.Shard
	left.End = proto.At(0, []byte("m"))
	s.state.Shard, s.redone.Shard = &left, &left

	replies := s.apply(2, before, s.request(proto.Write, 2, add("z")), s.request(proto.Write, 3, add("a"), add("z")))
	if !bytes.Equal(replies[0].Body, first.Body) || replies[1].Status != proto.Moved || replies[2].Status != proto.Spans {
		t.Errorf("the replies are %+v", replies)
	}
	for _, key := range []string{"a", "z"} {
		if value, err := Get(s.db, 7, []byte(key)); string(value) != "1" {
			t.Errorf("%s is %q, %v", key, value, err)
		}
	}
}

func TestSessionsStaySmallAndEnd(t *testing.T) {
	s := newShard(t, 1)
	put := proto.Op{Verb: proto.Put, Key: []byte("k")}
	for sequence := range uint64(100) {
		s.apply(1, s.request(proto.Write, sequence+1, put))
	}
	if n := len(s.state.sessions[1].replies); n != 6 {
		t.Errorf("%d replies are kept", n)
	}
	if reply := s.apply(1, s.request(proto.Write, 3, put))[0]; reply.Status != proto.Refused {
		t.Errorf("a write that its client has given up got %+v", reply)
	}
	other := s.request(proto.Write, 1, put)
	other.Client = 2
	if s.apply(2*sessionLife, other); len(s.state.sessions) != 1 {
		t.Errorf("%d clients are remembered", len(s.state.sessions))
	}
}

func TestARequestThatReadsMuchStopsEarly(t *testing.T) {
	s := newShard(t, 1)
	s.apply(1, s.request(proto.Write, 1, proto.Op{Verb: proto.Put, Key: []byte("k"), Value: make([]byte, proto.MaxValue)}))
	gets := slices.Repeat([]proto.Op{{Verb: proto.Get, Key: []byte("k")}}, 1000)
	replies := append(s.apply(1, s.request(proto.Write, 2, gets...)), s.apply(1, s.request(proto.Atomic, 3, gets...))...)
	read, err := Read(s.db, s.state.Shard, s.request(proto.Read, 0, gets...).Body, 1)
	if n, m := len(results(replies[0])), len(results(read)); n == 0 || n > 10 || m == 0 || m > 10 || err != nil || replies[1].Status != proto.Oversize {
		t.Errorf("%d and %d results, %v, and the status %d", n, m, err, replies[1].Status)
	}
}

func TestSmallRequestsCannotMakeAHugeBatch(t *testing.T) {
	s := newShard(t, 1)
	var requests []proto.Request
	for i := range 100 {
		op := proto.Op{Verb: proto.Patch, Key: fmt.Append(nil, i), N: proto.MaxValue - 1, Value: []byte("x")}
		requests = append(requests, s.request(proto.Write, uint64(i+1), op))
	}
	done := 0
	for i, reply := range s.apply(1, requests...) {
		value, err := Get(s.db, 7, fmt.Append(nil, i))
		if reply.Status == proto.Done && len(value) == proto.MaxValue {
			done++
		} else if reply.Status != proto.Busy || value != nil || err != nil {
			t.Fatalf("request %d has the status %d, and wrote %d bytes, %v", i, reply.Status, len(value), err)
		}
	}
	if done == 0 || done > 10 || s.applier.NextEntry() {
		t.Errorf("%d requests were carried out, and the batch has room: %v", done, s.applier.NextEntry())
	}
	if reply := s.apply(1, requests[99])[0]; reply.Status != proto.Done {
		t.Errorf("a request that came again has the status %d", reply.Status)
	}
}

func TestMiddle(t *testing.T) {
	at := func(bucket int, keys ...string) (all []proto.Position) {
		for _, key := range keys {
			all = append(all, proto.At(bucket, []byte(key)))
		}
		return all
	}
	for _, test := range []struct {
		buckets   int
		positions []proto.Position
		want      proto.Position
	}{
		{1, at(0, "apple", "avocado", "banana", "cherry"), proto.At(0, []byte("b"))},
		{1, at(0, "a", "ab"), proto.At(0, []byte("ab"))},
		{1, at(0, "a", "hot", "hot", "hot", "hot", "hot", "hot", "z"), nil},
		{proto.Slots, at(5, "{t}a", "{t}b"), nil},
		{proto.Slots, slices.Concat(at(5, "x"), at(9, "y")), proto.At(9, nil)},
	} {
		if got := Middle(&proto.Descriptor{Buckets: test.buckets}, test.positions); !bytes.Equal(got, test.want) {
			t.Errorf("the middle of %q is %q, want %q", test.positions, got, test.want)
		}
	}
}
