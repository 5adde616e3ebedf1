package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
)

const (
	handshakeTimeout = 10 * time.Second
	tlsHandshake     = 0x16 // the first byte that a TLS client sends
)

var errUnpinned = fmt.Errorf("%w: the node's certificate is not the one that this token pins", ErrToken)

// inClear reports whether conn may go without TLS. It looks at the address that
// was reached, never at a name.
func (k *keys) inClear(conn net.Conn) bool { return k.trustLoopback && isLoopback(conn.RemoteAddr()) }

func isLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// transport chooses between TLS and clear text for each connection.
type transport struct{ keys *keys }

type clearInfo struct{}

func (clearInfo) AuthType() string { return "loopback" }

func (t transport) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if t.keys.inClear(conn) {
		return conn, clearInfo{}, nil
	}
	return credentials.NewTLS(t.keys.clientConfig()).ClientHandshake(ctx, authority, conn)
}

// ServerHandshake accepts TLS from anyone, so that a forwarded port works.
func (t transport) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, secure, err := sniff(conn)
	if err != nil {
		return nil, nil, err
	}
	if !secure {
		if !t.keys.inClear(conn) {
			return nil, nil, errors.New("clear text is accepted only on loopback")
		}
		return conn, clearInfo{}, nil
	}
	config, err := t.keys.server()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ServerHandshake(conn)
}

func (transport) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}

func (t transport) Clone() credentials.TransportCredentials { return t }

func (transport) OverrideServerName(string) error { return nil }

// sniff reports whether the peer begins with a TLS handshake, and returns the connection unread.
func sniff(conn net.Conn) (_ net.Conn, secure bool, _ error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		return nil, false, err
	}
	return &peeked{conn, io.MultiReader(bytes.NewReader(first), conn)}, first[0] == tlsHandshake, nil
}

// peeked is a connection with its first byte put back.
type peeked struct {
	net.Conn
	in io.Reader
}

func (c *peeked) Read(p []byte) (int, error) { return c.in.Read(p) }

// A closingListener closes its connections when it is closed. gRPC's Stop does
// not close those still in their handshake, but waits for them.
type closingListener struct {
	net.Listener
	ctx    context.Context
	cancel context.CancelFunc
}

func newClosingListener(l net.Listener) *closingListener {
	ctx, cancel := context.WithCancel(context.Background())
	return &closingListener{l, ctx, cancel}
}

func (l *closingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &ownedConn{conn, context.AfterFunc(l.ctx, func() { _ = conn.Close() })}, nil
}

func (l *closingListener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

type ownedConn struct {
	net.Conn
	forget func() bool
}

func (c *ownedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
