package resp_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/resp"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

const patience = storetest.Patience

// A bed is a cluster.
type bed struct {
	*storetest.Cluster
	t    *testing.T
	gate *rpc.Gate
}

func start(t *testing.T, nodes int, configure ...func(int, *daemon.Config)) *bed {
	c := storetest.Start(t, nodes, configure...)
	gate, err := rpc.NewGate(c.Token)
	if err != nil {
		t.Fatal(err)
	}
	return &bed{c, t, gate}
}

func (b *bed) dial(address string) *client {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		b.t.Fatal(err)
	}
	return newClient(b.t, socket)
}

// stranger connects to a node's proxy port, and proxy also gives the password.
func (b *bed) stranger(node int) *client {
	address, _ := b.Node(node).RESP()
	return b.dial(address)
}

func (b *bed) proxy(node int) *client {
	c := b.stranger(node)
	c.want("+OK", "auth", b.Token)
	return c
}

func (b *bed) config() resp.Config {
	s := b.Node(0).Store()
	return resp.Config{Router: s.Router(), Gate: b.gate, View: s.View, Log: slog.New(slog.DiscardHandler)}
}

// limited gives the first node another proxy port.
func (b *bed) limited(l resp.Limits) (_ *resp.Server, address string) {
	proxy := listen(b.t)
	s := resp.ServeLimited(proxy, listen(b.t), b.config(), l)
	b.t.Cleanup(s.Close)
	return s, proxy.Addr().String()
}

func (b *bed) split(c *proto.Collection, at proto.Position) {
	if _, err := b.Router.Order(b.t.Context(), proto.Order{Split: c.ID, At: at}); err != nil {
		b.t.Fatal(err)
	}
	b.Await("a split", func() error {
		m, err := b.Router.Order(b.t.Context(), proto.Order{})
		if err == nil && len(m.Collection(c.ID).Shards) == len(c.Shards) {
			err = fmt.Errorf("%s has %d shards", c.Name, len(c.Shards))
		}
		return err
	})
}

func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skip(err)
	}
	return path
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// A client sees replies as they are on the wire.
type client struct {
	t      *testing.T
	socket net.Conn
	in     *bufio.Reader
}

func newClient(t *testing.T, socket net.Conn) *client {
	t.Cleanup(func() { _ = socket.Close() })
	return &client{t, socket, bufio.NewReader(socket)}
}

func (c *client) check(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) write(text string) {
	c.check(c.socket.SetDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(c.socket, text)
	c.check(err)
}

func (c *client) send(commands ...[]string) {
	var text strings.Builder
	for _, args := range commands {
		text.WriteString(resp.Encode(args...))
	}
	c.write(text.String())
}

func (c *client) reply() string {
	line, err := c.in.ReadString('\n')
	c.check(err)
	n, _ := strconv.Atoi(strings.TrimSpace(line[1:]))
	switch line[0] {
	case '$', '=':
		if n >= 0 {
			data := make([]byte, n+2)
			_, err = io.ReadFull(c.in, data)
			c.check(err)
			line += string(data)
		}
	case '%', '*', '~':
		if line[0] == '%' {
			n *= 2
		}
		for range n {
			line += c.reply()
		}
	}
	return line
}

// rest returns all that comes until the server closes the connection.
func (c *client) rest() string {
	c.t.Helper()
	c.check(c.socket.SetDeadline(time.Now().Add(patience)))
	data, err := io.ReadAll(c.in)
	c.check(err)
	return string(data)
}

func (c *client) do(args ...string) string {
	c.send(args)
	return c.reply()
}

func (c *client) want(prefix string, args ...string) {
	c.t.Helper()
	if got := c.do(args...); !strings.HasPrefix(got, prefix) {
		c.t.Errorf("%.40q gave %.200q, want %q", args[:min(len(args), 8)], got, prefix)
	}
}
