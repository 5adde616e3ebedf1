package kvio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/kv"
)

// Reads add to these counters of the engine.
const (
	// Scans counts the partitions that were read.
	Scans = "kvio.scans"
	// LocalScans counts those that came wholly from the node that the task ran on.
	LocalScans = "kvio.scans.local"
)

// shardBytes is what planning takes a shard to hold.
const shardBytes = 16 << 20

// All returns the collection's keys and values, with a partition for each shard. A partition is
// read from one snapshot, taken when its task begins, on the task's own node if that has a replica.
//
// The first action finds the shards. If the collection is replaced later, actions that read it
// again fail with [kv.ErrReplaced].
func (c Collection[K, V]) All() brasa.Pairs[K, V] { return c.pairs("kvio.All", c.typed().All()) }

// From is [Collection.All] for first and the keys after it.
func (c Collection[K, V]) From(first K) brasa.Pairs[K, V] {
	return c.pairs("kvio.From", c.typed().From(first))
}

// Range is [Collection.All] for the keys from first up to end, but not end. Only the shards that
// can hold them are read.
func (c Collection[K, V]) Range(first, end K) brasa.Pairs[K, V] {
	return c.pairs("kvio.Range", c.typed().Range(first, end))
}

// Prefix is [Collection.Range] for the keys that [kv.Collection.Prefix] selects.
func (c Collection[K, V]) Prefix[P any](prefix P) brasa.Pairs[K, V] {
	return c.pairs("kvio.Prefix", c.typed().Prefix(prefix))
}

// Entries is [Collection.All] with the expiry of each key.
func (c Collection[K, V]) Entries() brasa.Dataset[kv.Entry[K, V]] {
	return driver.Wrap[brasa.Dataset[kv.Entry[K, V]]](c.read("kvio.Entries", c.typed().All(),
		func(s scan) any { return entriesOp[K, V]{s, c.codecs} }))
}

// typed serves to make selections, which need no client.
func (c Collection[K, V]) typed() *kv.Collection[K, V] {
	return new(kv.Client).Collection[K, V](c.name).WithKeys(c.keys)
}

func (c Collection[K, V]) pairs(name string, s selection) brasa.Pairs[K, V] {
	return driver.Wrap[brasa.Pairs[K, V]](c.read(name, s, func(s scan) any { return pairsOp[K, V]{s, c.codecs} }))
}

type selection interface {
	Bounds() (first, end []byte, _ error)
}

func (h handle) read(name string, s selection, op func(scan) any) *driver.Lazy {
	first, end, refusal := s.Bounds()
	if refusal == nil && (len(first) > proto.MaxKey || len(end) > proto.MaxKey+1) {
		refusal = fmt.Errorf("%w: a bound is over the limit of 8 KiB for a key", proto.ErrTooLarge)
	}
	keys := proto.Keys{From: first, To: end}
	return h.driver.Describe(name, refusal, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		l, c, err := h.current(b.Context)
		if b.Err = err; err != nil {
			return nil
		}
		m, err := l.Map(b.Context)
		if b.Err = err; err != nil {
			return nil
		}
		spans := router.Spans(c, keys)
		ref := b.Add(op(scan{l.ticket, proto.Collection{ID: c.ID, Name: c.Name, Buckets: c.Buckets, Creation: c.Creation}, keys, spans}), len(spans))
		ref.Traits = plan.Traits{Bytes: float64(len(spans)) * shardBytes, Uneven: true, Placed: h.driver.Home != nil}
		ref.Note = fmt.Sprintf("%d of %s of %s", len(spans), plan.Count(len(c.Shards), "shard"), c.Name)
		for _, span := range spans {
			ref.Hosts = append(ref.Hosts, voters(m, &c.Shards[c.Find(span.Start)]))
		}
		return ref
	})
}

func voters(m *proto.Map, s *proto.Shard) (addresses []string) {
	for _, voter := range s.Voters {
		if node := m.Node(voter.Node()); node != nil {
			addresses = append(addresses, node.Address)
		}
	}
	return addresses
}

// A scan has a span of positions for each partition. They stay right when shards move or split.
type scan struct {
	ticket     ticket
	collection proto.Collection // without its shards
	keys       proto.Keys
	spans      []proto.Span
}

func (s scan) rows(t *exec.Task, n *plan.Node, part int, each func(proto.Row) error) {
	self := t.Executor().Node
	served, err := s.ticket.redeem(t, n).Dump(t.Context, &s.collection, s.spans[part], s.keys,
		func(address string) bool { return address == self },
		func(row proto.Row) error {
			t.Poll()
			return each(row)
		})
	if errors.Is(err, router.ErrReplaced) {
		err = fmt.Errorf("%w, or since this dataset was first used: make a new one, or Cache it", err)
	}
	check(t, n, err)
	sums := map[string]int64{Scans: 1}
	if !slices.ContainsFunc(served, func(address string) bool { return address != self }) {
		sums[LocalScans] = 1
	}
	t.Count(exec.Tally{Node: n, Part: part, Sums: sums, Whole: true})
}

type pairsOp[K, V any] struct {
	scan   scan
	codecs codecs[K, V]
}

func (op pairsOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(brasa.Pair[K, V])) {
	entriesOp[K, V](op).Each(t, n, part, func(e kv.Entry[K, V]) { emit(brasa.Pair[K, V]{Key: e.Key, Value: e.Value}) })
}

type entriesOp[K, V any] struct {
	scan   scan
	codecs codecs[K, V]
}

func (op entriesOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(kv.Entry[K, V])) {
	c := op.codecs.coder()
	op.scan.rows(t, n, part, func(row proto.Row) (err error) {
		e := kv.Entry[K, V]{Found: true, Expires: expiryTime(row.Expires)}
		if e.Key, err = c.key(row.Key); err == nil {
			e.Value, err = c.value(row.Key, row.Value)
		}
		if err == nil {
			emit(e)
		}
		return err
	})
}
