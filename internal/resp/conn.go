package resp

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// strangerCommands is how many commands a connection may send without the password.
const strangerCommands = 100

// A conn is a client's connection.
type conn struct {
	server   *Server
	id       int64
	cluster  bool // which port it came to
	outlet   *outlet
	stranger *list.Element // guarded by the server's mutex

	ctx       context.Context
	private   bool // it is encrypted, or on loopback
	untrusted int  // commands without the password
	quit      bool
	in        parser
	out       writer
	batch     batch
	layout    layout // for this batch, if it needed one
	session
}

// A session is what RESET resets.
type session struct {
	collection    string
	name          string
	library       [2]string // its name and version
	fromFollowers bool
	transaction   *transaction // or nil
}

func (c *conn) serve() {
	// Its own context, because all who wait on one share a lock.
	ctx, cancel := context.WithCancel(c.server.ctx)
	defer cancel()
	c.ctx, c.collection, c.batch.window = ctx, proto.Default, firstWindow
	c.server.trust(c, false)
	stream, private, err := c.server.Gate.Accept(c.outlet)
	if err != nil {
		_ = c.outlet.Close()
		return
	}
	defer c.hangUp(stream)
	if c.private, c.out.to = private, stream; !private && !c.server.AllowClear {
		c.out.error(errNeedsTLS)
		c.out.flush()
		return
	}
	for !c.quit && c.out.err == nil {
		err := c.in.fill(stream)
		c.answer()
		if err != nil {
			return
		}
	}
}

// answer carries out all whole commands that have arrived.
func (c *conn) answer() {
	for !c.quit && c.out.err == nil && c.ctx.Err() == nil {
		args, err := c.in.next()
		if err != nil {
			c.refuse(err)
			c.quit = !errors.Is(err, proto.ErrTooLarge)
		} else if args == nil {
			break
		} else if err := c.dispatch(args); err != nil {
			c.refuse(err)
		}
	}
	c.settle()
	c.out.flush()
}

// dispatch adds a command to the batch or the transaction, or else carries it out. After an
// error it has given no reply.
func (c *conn) dispatch(args [][]byte) error {
	cmd, err := lookUp(args)
	if !c.in.trusted {
		c.untrusted++
		if c.quit = c.untrusted > strangerCommands; err == nil && cmd.traits&noAuth == 0 {
			return errNoAuth
		}
	}
	if err == nil && c.cluster && cmd.keys.first > 0 {
		err = c.route(cmd, args)
	}
	if err != nil {
		return err
	}
	if c.transaction != nil && cmd.traits&unqueued == 0 {
		return c.enqueue(cmd, args)
	}
	if cmd.plan != nil {
		if err := c.add(cmd.plan, args); !errors.Is(err, errAlone) {
			return err
		}
	}
	c.settle()
	return cmd.run(c, args)
}

// refuse answers a command with an error, in its turn.
func (c *conn) refuse(err error) {
	if c.transaction != nil {
		c.transaction.spoil()
	}
	if c.batch.steps = append(c.batch.steps, step{err: err}); len(c.batch.steps) >= maxSteps {
		c.settle()
	}
}

// hangUp closes the connection once the client has its replies.
func (c *conn) hangUp(stream net.Conn) {
	defer c.outlet.Close()
	if err := c.outlet.finish(); err != nil {
		if errors.Is(err, errStalled) {
			c.server.Log.Warn("dropped a Redis client", "client", c.outlet.RemoteAddr(), "error", err)
		}
		return
	}
	if secure, ok := stream.(*tls.Conn); ok {
		_ = secure.CloseWrite()
	}
	// Closing with input unread resets the connection, which can destroy the last replies.
	if socket, ok := c.outlet.Conn.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		linger := time.Second
		if c.server.closing.Load() {
			linger /= 50
		}
		_ = c.outlet.SetReadDeadline(time.Now().Add(linger))
		_, _ = io.Copy(io.Discard, c.outlet)
	}
}
