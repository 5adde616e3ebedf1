package resp

import (
	"bytes"
	"fmt"
	"math"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const errDigest refusal = "ERR IFDEQ and IFDNE are not supported: compare the value with IFEQ or IFNE"

// options are those of SET and GETEX.
type options struct {
	op      proto.Op
	unless  bool // IFNE: op.Old is the value that it must not have
	unit    *unit
	time    []byte
	persist bool
}

// parse reads options. As in Redis one may be repeated, but not mixed with its rivals.
func (o *options) parse(args [][]byte, set bool) error {
	var condition, expiry string
	for ; len(args) > 0; args = args[1:] {
		word, valued, ok := args[0], len(args) > 1, false
		pick := func(chosen *string, name string) bool {
			if !is(word, name) {
				return false
			}
			ok, *chosen = *chosen == "" || *chosen == name, name
			return true
		}
		switch {
		case set && is(word, "get"):
			o.op.Flags, ok = o.op.Flags|proto.ReturnOld, true
		case set && pick(&condition, "nx"):
			o.op.When = proto.IfAbsent
		case set && pick(&condition, "xx"):
			o.op.When = proto.IfPresent
		case set && valued && (pick(&condition, "ifeq") || pick(&condition, "ifne")):
			o.op.When, o.op.Old, o.unless, args = proto.IfEqual, args[1], condition == "ifne", args[1:]
		case set && valued && (is(word, "ifdeq") || is(word, "ifdne")):
			return errDigest
		case set && pick(&expiry, "keepttl"):
			o.op.Flags |= proto.KeepExpiry
		case !set && pick(&expiry, "persist"):
			o.persist = true
		case valued:
			for _, u := range units {
				if pick(&expiry, u.option) {
					o.unit, o.time, args = u, args[1], args[1:]
				}
			}
		}
		if !ok {
			return errSyntax
		}
	}
	return nil
}

func parseSet(args [][]byte) (o options, _ step, err error) {
	o.op = proto.Op{Verb: proto.Put, Key: args[1], Value: args[2]}
	if err = o.parse(args[3:], true); err == nil && o.unit != nil {
		err = o.unit.apply(&o.op, o.time, "set", true)
	}
	if o.op.Flags&proto.ReturnOld != 0 {
		return o, step{reply: replyValue}, err
	}
	return o, step{reply: replySet}, err
}

func replySet(w *writer, _ *step, r []proto.Result) {
	if r[0].Code == proto.OK {
		w.ok()
	} else {
		w.null()
	}
}

func set(b *batch, args [][]byte) (step, error) {
	o, s, err := parseSet(args)
	if err == nil && o.unless {
		err = errAlone
	}
	b.op(o.op)
	return s, err
}

// setUnless is SET with IFNE.
func setUnless(c *conn, args [][]byte) error {
	o, s, _ := parseSet(args)
	result, err := c.unlessEqual(o.op)
	if err == nil {
		s.reply(&c.out, &s, []proto.Result{result})
	}
	return err
}

// unlessEqual carries out op unless its key has the value op.Old. The result is the key before.
func (c *conn) unlessEqual(op proto.Op) (now proto.Result, err error) {
	unwanted := op.Old
	op.When, op.Old = proto.Always, nil
	err = retry(func() (_ bool, err error) {
		var guards []proto.Op
		if now, guards, err = c.read(op.Key); err != nil || now.Found && bytes.Equal(now.Value, unwanted) {
			now.Code = proto.Unmet
			return true, err
		}
		return c.atomically(append(guards, op)...)
	})
	return now, err
}

func setNX(b *batch, args [][]byte) (step, error) {
	b.op(proto.Op{Verb: proto.Put, When: proto.IfAbsent, Key: args[1], Value: args[2]})
	return step{reply: replyDone}, nil
}

// setFor plans SETEX or PSETEX.
func setFor(name string, u *unit) planner {
	return func(b *batch, args [][]byte) (step, error) {
		op := proto.Op{Verb: proto.Put, Key: args[1], Value: args[3]}
		err := u.apply(&op, args[2], name, true)
		b.op(op)
		return step{reply: replyOK}, err
	}
}

// withValue plans a command of a key and a value.
func withValue(verb proto.Verb, flags proto.Flags, reply func(*writer, *step, []proto.Result)) planner {
	return func(b *batch, args [][]byte) (step, error) {
		b.op(proto.Op{Verb: verb, Flags: flags, Key: args[1], Value: args[2]})
		return step{reply: reply}, nil
	}
}

func replySum(w *writer, _ *step, r []proto.Result) { w.bulk(r[0].Value) }

func getEx(b *batch, args [][]byte) (step, error) {
	o := options{op: proto.Op{Verb: proto.Expire, Flags: proto.ReturnOld, Key: args[1]}}
	if err := o.parse(args[2:], false); err != nil {
		return step{}, err
	}
	if o.unit == nil && !o.persist {
		o.op.Verb = proto.Get
	} else if o.unit != nil {
		if err := o.unit.apply(&o.op, o.time, "getex", true); err != nil {
			// Redis looks for the key before it looks at the time.
			b.op(proto.Op{Verb: proto.Stat, Key: args[1]})
			return step{text: []byte(err.Error()), reply: func(w *writer, s *step, r []proto.Result) {
				if r[0].Found {
					w.error(refusal(s.text))
				} else {
					w.null()
				}
			}}, nil
		}
	}
	b.op(o.op)
	return step{reply: replyValue}, nil
}

var getAll = eachKey(proto.Op{Verb: proto.Get}, func(w *writer, s *step, results []proto.Result) {
	w.array(len(results))
	for i := range results {
		replyValue(w, s, results[i:])
	}
})

func mget(b *batch, args [][]byte) (step, error) {
	if len(args)-1 > maxWindow && !b.atomic {
		return step{}, errAlone
	}
	return getAll(b, args)
}

// mgetMany is an MGET with so many keys that their sizes are asked for first.
func mgetMany(c *conn, args [][]byte) error {
	const limit = maxWindow * proto.MaxValue
	ops := make([]proto.Op, len(args)-1)
	for i := range ops {
		ops[i] = proto.Op{Verb: proto.Stat, Key: args[i+1]}
	}
	results, err := c.do(router.ByShard, ops...)
	if err != nil {
		return err
	}
	var size int64
	for i := range results {
		size += results[i].N
	}
	if size > limit {
		return fmt.Errorf("%w: values of %d bytes are over the limit of %d MiB for one reply", proto.ErrTooLarge, size, limit>>20)
	}
	return c.add(getAll, args)
}

func mset(b *batch, args [][]byte) (step, error) {
	if len(args)%2 == 0 {
		return step{}, errArity("mset")
	}
	for i := 1; i < len(args); i += 2 {
		b.op(proto.Op{Verb: proto.Put, Key: args[i], Value: args[i+1]})
	}
	return step{reply: replyOK}, nil
}

func msetNX(c *conn, args [][]byte) error {
	if len(args)%2 == 0 {
		return errArity("msetnx")
	}
	// The conditions come first, because a key may be given twice.
	n := len(args) / 2
	ops := make([]proto.Op, 2*n)
	for i := range n {
		ops[i] = proto.Op{Verb: proto.Stat, When: proto.IfAbsent, Key: args[2*i+1]}
		ops[n+i] = proto.Op{Verb: proto.Put, Key: args[2*i+1], Value: args[2*i+2]}
	}
	done, err := c.atomically(ops...)
	if err == nil {
		c.out.bool(done)
	}
	return err
}

func getRange(b *batch, args [][]byte) (step, error) {
	from, ok1 := parseInt(args[2])
	to, ok2 := parseInt(args[3])
	if !ok1 || !ok2 {
		return step{}, errInteger
	}
	b.op(proto.Op{Verb: proto.Get, Key: args[1]})
	return step{a: from, b: to, reply: func(w *writer, s *step, r []proto.Result) {
		size := int64(len(r[0].Value))
		index := func(i int64) int64 {
			if i < 0 {
				return max(i+size, 0)
			}
			return i
		}
		if from, to := index(s.a), min(index(s.b), size-1); from > to || s.a < 0 && s.b < s.a {
			w.bulk(nil)
		} else {
			w.bulk(r[0].Value[from : to+1])
		}
	}}, nil
}

func setRange(b *batch, args [][]byte) (step, error) {
	switch offset, ok := parseInt(args[2]); {
	case !ok:
		return step{}, errInteger
	case offset < 0:
		return step{}, refusal("ERR offset is out of range")
	case len(args[3]) == 0:
		b.op(proto.Op{Verb: proto.Stat, Key: args[1]})
	case offset > proto.MaxValue:
		return step{}, codeErrors[proto.TooLarge]
	default:
		b.op(proto.Op{Verb: proto.Patch, Key: args[1], N: offset, Value: args[3]})
	}
	return step{reply: replyN}, nil
}

// addBy plans INCRBY or, with a sign of -1, DECRBY.
func addBy(sign int64) planner {
	return func(b *batch, args [][]byte) (step, error) {
		n, ok := parseInt(args[2])
		if !ok {
			return step{}, errInteger
		} else if sign < 0 && n == math.MinInt64 {
			return step{}, refusal("ERR decrement would overflow")
		}
		b.op(proto.Op{Verb: proto.Add, Key: args[1], N: sign * n})
		return step{reply: replyN}, nil
	}
}
