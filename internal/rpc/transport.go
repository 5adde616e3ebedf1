package rpc

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
)

const (
	handshakeTimeout = 10 * time.Second
	tlsHandshake     = 0x16 // the first byte that a TLS client sends
)

var errUnpinned = fmt.Errorf("%w: the node's certificate is not the one that this token pins", ErrToken)

// keys are what a token stands for. The cluster's TLS key is derived from the
// token, so nodes need no certificate from each other and may start in any
// order. That gives a holder nothing new: it may run code on the nodes anyway.
type keys struct {
	credential string // goes with each call; the token cannot be had from it
	private    func() ed25519.PrivateKey
	server     func() (*tls.Config, error)
	// trustLoopback allows connections on loopback to go without TLS.
	trustLoopback bool
}

func newKeys(token string) (*keys, error) {
	if token == "" {
		return nil, errors.New("the token is empty")
	}
	derive := func(purpose string) []byte {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte(purpose))
		return mac.Sum(nil)
	}
	k := &keys{credential: hex.EncodeToString(derive("brasa credential")), trustLoopback: true}
	k.private = sync.OnceValue(func() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(derive("brasa tls key")) })
	k.server = sync.OnceValues(k.serverConfig)
	return k, nil
}

func (k *keys) serverConfig() (*tls.Config, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "brasa"},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, k.private().Public(), k.private())
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: k.private()}},
		SessionTicketsDisabled: true,
	}, err
}

func (k *keys) clientConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The pin stands in for the checks of name and issuer.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !k.private().Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return errUnpinned
			}
			return nil
		},
	}
}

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
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		return nil, nil, err
	}
	conn = &peeked{conn, io.MultiReader(bytes.NewReader(first), conn)}
	if first[0] != tlsHandshake {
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
