package kvio

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/kv"
)

// An encoding turns rows into records for the shuffle. A record's key is the row's position in
// the collection, and its value is the expiry as a varint and then the row's value.
type encoding struct {
	buckets int
	expires int64 // of rows that have none
}

func encoder[K, V any](t *exec.Task, n *plan.Node, e encoding, c *coder[K, V], emit func(record.Record)) func(K, V, int64) {
	position, stored := make([]byte, 2, 64), []byte(nil)
	return func(key K, value V, expires int64) {
		var err error
		position, err = c.appendKey(position[:2], key)
		check(t, n, err)
		if expires == 0 {
			expires = e.expires
		}
		stored = binary.AppendUvarint(stored[:0], uint64(expires))
		head := len(stored)
		if stored, err = c.values.Append(stored, value); err != nil {
			t.FailIn(n, valueError(c.collection, position[2:], err))
		}
		if len(position)-2 > proto.MaxKey || len(stored)-head > proto.MaxValue {
			check(t, n, (&proto.Op{Verb: proto.Put, Key: position[2:], Value: stored[head:]}).Check())
		}
		binary.BigEndian.PutUint16(position, uint16(proto.Bucket(position[2:], e.buckets)))
		emit(record.Record{Key: position, Value: stored})
	}
}

type encodePairsOp[K, V any] struct {
	encoding encoding
	codecs   codecs[K, V]
}

func (op encodePairsOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	encode := encoder(t, n, op.encoding, op.codecs.coder(), emit)
	exec.Each(t, n.Deps[0], part, func(p brasa.Pair[K, V]) { encode(p.Key, p.Value, 0) })
}

type encodeEntriesOp[K, V any] encodePairsOp[K, V]

func (op encodeEntriesOp[K, V]) Each(t *exec.Task, n *plan.Node, part int, emit func(record.Record)) {
	encode := encoder(t, n, op.encoding, op.codecs.coder(), emit)
	exec.Each(t, n.Deps[0], part, func(e kv.Entry[K, V]) { encode(e.Key, e.Value, expiryMillis(e.Expires)) })
}

// eachRow gives put one row for each key among n's sorted records. It is valid during the call.
func eachRow(t *exec.Task, n *plan.Node, part int, keepLast bool, put func(proto.Row) error) {
	var held record.Record
	release := func() {
		if len(held.Key) > 0 {
			check(t, n, put(rowOf(held)))
		}
	}
	exec.Each(t, n.Deps[0], part, func(r record.Record) {
		if !bytes.Equal(r.Key, held.Key) {
			release()
		} else if !keepLast && !bytes.Equal(r.Value, held.Value) {
			t.FailIn(n, duplicateError(rowOf(held), rowOf(r)))
		}
		held.Key, held.Value = append(held.Key[:0], r.Key...), append(held.Value[:0], r.Value...)
	})
	release()
}

func rowOf(r record.Record) proto.Row {
	expires, size := binary.Uvarint(r.Value)
	return proto.Row{Key: proto.Position(r.Key).Key(), Value: r.Value[size:], Expires: int64(expires)}
}

func duplicateError(a, b proto.Row) error {
	how := fmt.Sprintf("%.60q and %.60q", a.Value, b.Value)
	if bytes.Equal(a.Value, b.Value) {
		how = "two expiries"
	}
	return fmt.Errorf("%w: %.100q has %s; to keep the last, give kvio.KeepLast()", ErrDuplicate, a.Key, how)
}

// fillOp fills a shard of a hidden collection, and emits its receipt. A later attempt has a higher
// number, and so takes the shard from one that the driver has given up.
type fillOp struct {
	ticket   ticket
	stage    *proto.Collection
	keepLast bool
}

func (op fillOp) Each(t *exec.Task, n *plan.Node, part int, emit func(proto.Loading)) {
	filler, err := op.ticket.redeem(t, n).Fill(t.Context, op.stage, part, uint64(t.ID)+1)
	check(t, n, err)
	eachRow(t, n, part, op.keepLast, func(row proto.Row) error { return filler.Add(t.Context, row) })
	receipt, err := filler.Seal(t.Context)
	check(t, n, err)
	emit(receipt)
}

// upsertOp puts rows into a live collection, and emits nothing.
type upsertOp struct {
	ticket     ticket
	collection string
	keepLast   bool
}

func (op upsertOp) Each(t *exec.Task, n *plan.Node, part int, _ func(int)) {
	b := batch{router: op.ticket.redeem(t, n), collection: op.collection}
	eachRow(t, n, part, op.keepLast, func(row proto.Row) error {
		key, value := len(b.data), len(b.data)+len(row.Key)
		b.data = append(append(b.data, row.Key...), row.Value...)
		put := proto.Op{Verb: proto.Put, Key: b.data[key:value], Value: b.data[value:], Expiry: row.Expires}
		if row.Expires != 0 {
			put.Flags = proto.Absolute
		}
		if b.add(put); !b.full() {
			return nil
		}
		defer b.reset()
		return b.send(t)
	})
	check(t, n, b.send(t))
}
