package resp

import (
	"errors"
	"slices"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const (
	// The router holds all values of a batch at once, and their sizes are not known beforehand.
	// So a batch asks for a window of values, which follows the largest of the batch before.
	firstWindow = 16
	maxWindow   = 128
	// maxSteps bounds a batch of tiny commands.
	maxSteps = 4096
)

// A batch is the commands whose operations have yet to go to the router.
type batch struct {
	steps   []step
	ops     []proto.Op
	results []proto.Result
	size    int // at least that of ops
	values  int // that ops return
	window  int
	atomic  bool // it is a transaction, whose values the shard bounds
}

// A step is a command in a batch: an error, or how to make the results of its operations a reply.
type step struct {
	err   error
	reply func(w *writer, s *step, results []proto.Result)
	ops   int
	// For reply's own use.
	a, b int64
	text []byte
}

// A planner adds a command's operations to a batch. It may return errAlone.
type planner func(b *batch, args [][]byte) (step, error)

// errAlone says that with these arguments a command needs the router to itself.
var errAlone = errors.New("not in a batch")

func (b *batch) op(op proto.Op) { b.ops = append(b.ops, op) }

// weigh returns at least the size of a command's operations.
func weigh(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg) + 8
	}
	return size
}

// plan adds a command, or nothing if it is in error.
func (b *batch) plan(plan planner, args [][]byte) error {
	first, values := len(b.ops), 0
	s, err := plan(b, args)
	for i := first; i < len(b.ops) && err == nil; i++ {
		op := &b.ops[i]
		if err = op.Check(); op.Verb == proto.Get || op.Flags&proto.ReturnOld != 0 {
			values++
		}
	}
	if err != nil {
		b.ops = slices.Delete(b.ops, first, len(b.ops))
		return err
	}
	s.ops = len(b.ops) - first
	b.steps, b.values = append(b.steps, s), b.values+values
	return nil
}

// add puts a command in the connection's batch, which it first settles if it is full.
func (c *conn) add(plan planner, args [][]byte) error {
	b, size := &c.batch, weigh(args)
	if b.size+size > proto.MaxRequest || b.values >= b.window || len(b.steps) >= maxSteps {
		c.settle()
	}
	b.size += size
	return b.plan(plan, args)
}

// settle carries out the batch and writes its replies.
func (c *conn) settle() {
	mode := router.ByShard
	if c.fromFollowers {
		mode = router.FromFollowers
	}
	_ = c.execute(mode) // each result has its error
	c.reply()
	c.layout = layout{}
}

func (c *conn) execute(mode router.Mode) error {
	b := &c.batch
	if b.results = slices.Grow(b.results, len(b.ops))[:len(b.ops)]; len(b.ops) == 0 {
		return nil
	}
	return c.server.Router.Do(c.ctx, c.collection, mode, b.ops, b.results)
}

// reply writes the replies of a batch that was executed, and empties it.
func (c *conn) reply() {
	b, first := &c.batch, 0
	for i := range b.steps {
		s := &b.steps[i]
		results := b.results[first : first+s.ops]
		if s.err == nil {
			s.err = failure(b.ops[first:], results)
		}
		if first += s.ops; s.err != nil {
			c.out.error(c.word(s.err))
		} else {
			s.reply(&c.out, s, results)
		}
	}
	if b.values > 0 {
		largest := 1
		for i := range b.results {
			largest = max(largest, len(b.results[i].Value))
		}
		b.window = min(proto.MaxRequest/largest, 2*b.window, maxWindow)
	}
	b.reset()
}

func (b *batch) reset() {
	*b = batch{steps: emptied(b.steps), ops: emptied(b.ops), results: emptied(b.results), window: b.window}
}

func emptied[T any](s []T) []T {
	if cap(s) > 2*maxSteps {
		return nil
	}
	clear(s)
	return s[:0]
}

// failure returns the error of one command, if its operations had any.
func failure(ops []proto.Op, results []proto.Result) (err error) {
	wrote := false
	for i := range results {
		switch res := &results[i]; {
		case res.Code == proto.Overflow && ops[i].Verb == proto.AddFloat:
			return refusal("ERR increment would produce NaN or Infinity")
		case codeErrors[res.Code] != nil:
			return codeErrors[res.Code]
		case res.Code != proto.Failed:
			wrote = wrote || ops[i].Verb.Writes()
		case !errors.Is(err, proto.ErrUnknown):
			err = res.Err
		}
	}
	if err != nil && wrote {
		return partly(err)
	}
	return err
}

// do carries out operations outside a batch.
func (c *conn) do(mode router.Mode, ops ...proto.Op) ([]proto.Result, error) {
	results := make([]proto.Result, len(ops))
	return results, c.server.Router.Do(c.ctx, c.collection, mode, ops, results)
}

// atomically carries out operations of one shard if all their conditions hold.
func (c *conn) atomically(ops ...proto.Op) (done bool, _ error) {
	results, err := c.do(router.AllOrNothing, ops...)
	return !slices.ContainsFunc(results, func(r proto.Result) bool { return r.Code != proto.OK }), err
}

// read returns a key as it is now, and operations whose conditions hold while it stays so.
func (c *conn) read(key []byte) (proto.Result, []proto.Op, error) {
	results, err := c.do(router.ByShard, proto.Op{Verb: proto.Get, Key: key})
	now := results[0]
	guard := func(when proto.Condition, expiry int64) proto.Op {
		return proto.Op{Verb: proto.Stat, Key: key, When: when, Flags: proto.Absolute, Expiry: expiry}
	}
	if !now.Found {
		return now, []proto.Op{guard(proto.IfAbsent, 0)}, err
	}
	guards := []proto.Op{{Verb: proto.Stat, Key: key, When: proto.IfEqual, Old: now.Value}}
	if now.Expires == 0 {
		return now, append(guards, guard(proto.IfLasting, 0)), err
	}
	return now, append(guards, guard(proto.IfExpiresLater, now.Expires-1), guard(proto.IfExpiresSooner, now.Expires+1)), err
}

// retry repeats a change that depends on what it read, until no other write comes between.
func retry(change func() (done bool, _ error)) error {
	for range 1000 {
		if done, err := change(); done || err != nil {
			return err
		}
	}
	return refusal("ERR other clients keep changing the key; nothing was written")
}

// The usual replies.

func replyOK(w *writer, _ *step, _ []proto.Result)   { w.ok() }
func replyText(w *writer, s *step, _ []proto.Result) { w.bulk(s.text) }
func replyN(w *writer, _ *step, r []proto.Result)    { w.int(r[0].N) }
func replyDone(w *writer, _ *step, r []proto.Result) { w.bool(r[0].Code == proto.OK) }

func replyValue(w *writer, _ *step, r []proto.Result) {
	if r[0].Found {
		w.bulk(r[0].Value)
	} else {
		w.null()
	}
}

func replyFound(w *writer, _ *step, results []proto.Result) {
	var n int64
	for i := range results {
		if results[i].Found {
			n++
		}
	}
	w.int(n)
}

// eachKey plans the same operation for every argument.
func eachKey(op proto.Op, reply func(*writer, *step, []proto.Result)) planner {
	return func(b *batch, args [][]byte) (step, error) {
		for _, key := range args[1:] {
			b.op(op)
			b.ops[len(b.ops)-1].Key = key
		}
		return step{reply: reply}, nil
	}
}
