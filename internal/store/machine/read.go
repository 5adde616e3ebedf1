package machine

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Read answers the body of a Read request, from one instant of a shard's rows.
func Read(db *pebble.DB, shard *proto.Descriptor, body []byte, now int64) (_ proto.Reply, err error) {
	var op proto.Op
	var results []byte
	key := appendPrefix(make([]byte, 0, 128), shard.Collection)
	prefix := len(key)
	var rows *pebble.Iterator
	for in := (proto.Reader{Data: body}); in.More() && len(results) <= proto.MaxRequest; {
		op.Read(&in)
		if key = proto.AppendPosition(key[:prefix], proto.Bucket(op.Key, shard.Buckets), op.Key); !shard.Contains(key[prefix:]) {
			return proto.Reply{Status: proto.Spans}, nil
		}
		if rows == nil && !in.More() {
			return readOne(db, key, &op, now)
		}
		if rows == nil {
			if rows, err = db.NewIter(nil); err != nil {
				return proto.Reply{}, err
			}
			defer func() { err = errors.Join(err, rows.Close()) }()
		}
		var stored cell
		if rows.SeekPrefixGE(key) {
			stored = decodeCell(rows.Value())
		}
		if err := rows.Error(); err != nil {
			return proto.Reply{}, err
		}
		res, _, _ := operate(&op, stored, now)
		results = res.Append(results)
	}
	return proto.Reply{Status: proto.Done, Body: results}, nil
}

// readOne stops at the first level that has the key, which an iterator cannot.
func readOne(db *pebble.DB, key []byte, op *proto.Op, now int64) (proto.Reply, error) {
	var stored cell
	value, closer, err := db.Get(key)
	if err == nil {
		defer closer.Close()
		stored = decodeCell(value)
	} else if !errors.Is(err, pebble.ErrNotFound) {
		return proto.Reply{}, err
	}
	res, _, _ := operate(op, stored, now)
	return proto.Reply{Status: proto.Done, Body: res.Append(make([]byte, 0, len(res.Value)+24))}, nil
}
