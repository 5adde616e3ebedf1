package resp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A transaction is the commands between MULTI and EXEC. It becomes one atomic request to one shard.
type transaction struct {
	queued  []queued
	size    int
	spoiled bool // a command was refused, so none will run
}

type queued struct {
	cmd  *command
	args [][]byte
}

func (t *transaction) spoil() { *t = transaction{spoiled: true} }

func multi(c *conn, _ [][]byte) error {
	if c.transaction != nil {
		c.out.error("ERR MULTI calls can not be nested")
		return nil
	}
	c.transaction = &transaction{}
	c.out.ok()
	return nil
}

func discard(c *conn, _ [][]byte) error {
	if c.transaction == nil {
		return refusal("ERR DISCARD without MULTI")
	}
	c.transaction = nil
	c.out.ok()
	return nil
}

func (c *conn) enqueue(cmd *command, args [][]byte) error {
	t := c.transaction
	if cmd.plan == nil {
		return refusef("ERR %s is not supported inside a transaction", strings.ToUpper(cmd.name))
	}
	if t.size += weigh(args); t.size > proto.MaxRequest {
		return fmt.Errorf("%w: the transaction is over the limit of 16 MiB", proto.ErrTooLarge)
	}
	if !t.spoiled {
		kept := make([][]byte, len(args))
		for i, arg := range args {
			kept[i] = bytes.Clone(arg)
		}
		t.queued = append(t.queued, queued{cmd, kept})
	}
	c.settle()
	c.out.status("QUEUED")
	return nil
}

func exec(c *conn, _ [][]byte) error {
	t := c.transaction
	if c.transaction = nil; t == nil {
		return refusal("ERR EXEC without MULTI")
	} else if t.spoiled {
		return refusal("EXECABORT Transaction discarded because of previous errors.")
	}
	err := t.plan(&c.batch)
	if err == nil {
		err = c.execute(router.AllOrNothing)
	}
	if err == nil {
		c.out.array(len(t.queued))
		c.reply()
		return nil
	}
	if c.batch.reset(); errors.Is(err, proto.ErrUnknown) {
		return err
	}
	return "EXECABORT Transaction discarded because of: " + c.word(err)
}

func (t *transaction) plan(b *batch) error {
	b.atomic = true
	for _, q := range t.queued {
		switch err := b.plan(q.cmd.plan, q.args); {
		case errors.Is(err, errAlone):
			return refusef("ERR this form of %s is not supported inside a transaction", strings.ToUpper(q.cmd.name))
		case errors.Is(err, proto.ErrTooLarge):
			return err
		case err != nil:
			b.steps = append(b.steps, step{err: err})
		}
	}
	// As in Redis, a command that fails does not stop the others.
	for i := range b.ops {
		b.ops[i].Flags |= proto.Optional
	}
	return nil
}
