package resp

import (
	"bytes"
	"errors"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

func replyType(w *writer, _ *step, r []proto.Result) {
	if r[0].Found {
		w.status("string")
	} else {
		w.status("none")
	}
}

func delEx(b *batch, args [][]byte) (step, error) {
	op := proto.Op{Verb: proto.Delete, Key: args[1]}
	switch {
	case len(args) == 2:
	case len(args) != 4:
		return step{}, errArity("delex")
	case is(args[2], "ifeq"):
		op.When, op.Old = proto.IfEqual, args[3]
	case is(args[2], "ifne"):
		return step{}, errAlone
	case is(args[2], "ifdeq") || is(args[2], "ifdne"):
		return step{}, errDigest
	default:
		return step{}, refusal("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	b.op(op)
	return step{reply: func(w *writer, _ *step, r []proto.Result) { w.bool(r[0].Found && r[0].Code == proto.OK) }}, nil
}

// delUnless is DELEX with IFNE.
func delUnless(c *conn, args [][]byte) error {
	before, err := c.unlessEqual(proto.Op{Verb: proto.Delete, Key: args[1], Old: args[3]})
	if err == nil {
		c.out.bool(before.Found && before.Code == proto.OK)
	}
	return err
}

// transfer gives the key to the value and expiry of the key from, in one step, and then does more.
func (c *conn) transfer(from, to []byte, when proto.Condition, more ...proto.Op) (found, done bool, _ error) {
	err := retry(func() (bool, error) {
		source, ops, err := c.read(from)
		if found = source.Found; err != nil || !found || bytes.Equal(from, to) {
			return true, err
		}
		put := proto.Op{Verb: proto.Put, When: when, Key: to, Value: source.Value, Expiry: source.Expires}
		if put.Expiry != 0 {
			put.Flags = proto.Absolute
		}
		at := len(ops)
		results, err := c.do(router.AllOrNothing, append(append(ops, put), more...)...)
		if errors.Is(err, proto.ErrSpansShards) && len(more) == 0 {
			// A copy takes nothing away, so it may write what it read a moment ago.
			at = 0
			results, err = c.do(router.ByShard, put)
		}
		done = results[at].Code == proto.OK
		// Whatever made the put's condition fail did so while the source was as it was read.
		for _, guard := range results[:at] {
			if guard.Code == proto.Unmet {
				return false, err
			}
		}
		return true, err
	})
	return found, done, err
}

// rename carries out RENAME or, with IfAbsent, RENAMENX.
func rename(when proto.Condition) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		switch found, done, err := c.transfer(args[1], args[2], when, proto.Op{Verb: proto.Delete, Key: args[1]}); {
		case err != nil:
			return err
		case !found:
			return refusal("ERR no such key")
		case when == proto.Always:
			c.out.ok()
		default:
			c.out.bool(done)
		}
		return nil
	}
}

func copyKey(c *conn, args [][]byte) error {
	when := proto.IfAbsent
	for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "replace"):
			when = proto.Always
		case !is(rest[0], "db") || len(rest) == 1:
			return errSyntax
		case collectionNamed(rest[1]) != c.collection:
			return refusal("ERR copying to another collection is not supported")
		default:
			rest = rest[1:]
		}
	}
	if bytes.Equal(args[1], args[2]) {
		return refusal("ERR source and destination objects are the same")
	}
	_, done, err := c.transfer(args[1], args[2], when)
	if err == nil {
		c.out.bool(done)
	}
	return err
}
