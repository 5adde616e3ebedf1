package kvio

import (
	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A request has about so many keys and bytes at most.
const (
	batchKeys  = 4096
	batchBytes = 2 << 20
)

// Lookup joins pairs with the collection, with no shuffle: it gives f each pair in order, with what
// the store holds for its key at the time. Tasks ask for up to a few thousand keys at once.
//
// It suits pairs that are few beside the collection. Otherwise join them with [Collection.All].
func (c Collection[K, V]) Lookup[W, R any](pairs brasa.Pairs[K, W], f func(key K, row W, stored V, found bool) R) brasa.Pairs[K, R] {
	return driver.Wrap[brasa.Pairs[K, R]](c.lookup(*driver.Inside(&pairs), func(t ticket) any { return lookupOp[K, V, W, R]{t, c.codecs, f} }))
}

func (h handle) lookup(pairs *driver.Lazy, op func(ticket) any) *driver.Lazy {
	return h.driver.Describe("kvio.Lookup", nil, func(b *driver.Build, in []*driver.Ref) *driver.Ref {
		l, _, err := h.current(b.Context)
		if b.Err = err; err != nil {
			return nil
		}
		return b.Chain(in[0], op(l.ticket), driver.SameKeys|driver.Piecewise)
	}, pairs)
}

type lookupOp[K, V, W, R any] struct {
	ticket ticket
	codecs codecs[K, V]
	f      func(K, W, V, bool) R
}

func (op lookupOp[K, V, W, R]) Each(t *exec.Task, n *plan.Node, part int, emit func(brasa.Pair[K, R])) {
	c, sizer := op.codecs.coder(), codec.New[brasa.Pair[K, W]]()
	// Until values have been seen, each may be of the largest size.
	b, limit := batch{router: op.ticket.redeem(t, n), collection: c.collection}, 8
	var held []brasa.Pair[K, W]
	flush := func() {
		// An error is of no row in particular, and certainly not of the one being read.
		at := t.At
		t.At.File = nil
		check(t, n, b.send(t))
		size := 1
		for i, p := range held {
			var stored V
			res := &b.results[i]
			if size += len(res.Value); res.Found {
				var err error
				stored, err = c.value(b.ops[i].Key, res.Value)
				check(t, n, err)
			}
			emit(brasa.Pair[K, R]{Key: p.Key, Value: op.f(p.Key, p.Value, stored, res.Found)})
		}
		limit = min(len(held)*batchBytes/size+1, 4*limit, batchKeys)
		clear(held)
		b.reset()
		held, t.At = held[:0], at
	}
	exec.Owned(t, n.Deps[0], part, func(p brasa.Pair[K, W]) {
		start := len(b.data)
		var err error
		b.data, err = c.appendKey(b.data, p.Key)
		check(t, n, err)
		b.add(proto.Op{Verb: proto.Get, Key: b.data[start:]})
		if held = append(held, p); sizer.Type().Err == nil {
			b.size += sizer.Type().Size + sizer.HeapSize(&held[len(held)-1])
		}
		if len(held) >= limit || b.full() {
			flush()
		}
	})
	flush()
}

// A batch is operations to send together.
type batch struct {
	router     *router.Router
	collection string
	ops        []proto.Op
	results    []proto.Result
	data       []byte // what ops point to
	size       int
}

func (b *batch) add(op proto.Op) { b.ops, b.size = append(b.ops, op), b.size+op.Size() }

func (b *batch) full() bool { return len(b.ops) >= batchKeys || b.size >= batchBytes }

func (b *batch) send(t *exec.Task) error {
	b.results = append(b.results[:0], make([]proto.Result, len(b.ops))...)
	return b.router.Do(t.Context, b.collection, router.ByShard, b.ops, b.results)
}

func (b *batch) reset() { b.ops, b.data, b.size = b.ops[:0], b.data[:0], 0 }
