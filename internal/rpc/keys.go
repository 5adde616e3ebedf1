package rpc

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"strings"
	"sync"
	"time"
)

// ServerName is the name in every node's certificate.
const ServerName = "brasa"

// A data token is this prefix, a credential, and the public key to pin.
const (
	dataPrefix     = "brasa-data-"
	dataSecretSize = 16
)

// ErrDataToken is the answer to a holder of the data token who asks for more.
var ErrDataToken = fmt.Errorf("%w: a data token only reads and writes the store; this needs the cluster's token", ErrToken)

// Access is what a token allows.
type Access int

// The levels of access.
const (
	NoAccess Access = iota
	DataAccess
	FullAccess
)

// keys are what a token stands for. The cluster's TLS key is derived from the
// token, so nodes need no certificate from each other and may start in any
// order. That gives a holder nothing new: it may run code on the nodes anyway.
type keys struct {
	credential string // goes with each call; the token cannot be had from it
	data       string // the credential of the data token
	public     func() ed25519.PublicKey
	// A data token has neither of these.
	private func() ed25519.PrivateKey
	server  func() (*tls.Config, error)
	// trustLoopback allows connections on loopback to go without TLS.
	trustLoopback bool
}

func newKeys(token string) (*keys, error) {
	if token == "" {
		return nil, errors.New("the token is empty")
	}
	if text, ok := strings.CutPrefix(token, dataPrefix); ok {
		if raw, err := hex.DecodeString(text); err == nil && len(raw) == dataSecretSize+ed25519.PublicKeySize {
			public := func() ed25519.PublicKey { return raw[dataSecretSize:] }
			data := text[:2*dataSecretSize]
			return &keys{credential: data, data: data, public: public, trustLoopback: true}, nil
		}
	}
	k := &keys{
		credential: hex.EncodeToString(derive(token, "brasa credential")), trustLoopback: true,
		data: hex.EncodeToString(derive(token, "brasa data credential")[:dataSecretSize]),
	}
	k.private = sync.OnceValue(func() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(derive(token, "brasa tls key")) })
	k.public = func() ed25519.PublicKey { return k.private().Public().(ed25519.PublicKey) }
	k.server = sync.OnceValues(k.serverConfig)
	return k, nil
}

func derive(token, purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (k *keys) access(credential string) Access { return match(credential, k.credential, k.data) }

func match(given, full, data string) Access {
	switch {
	case subtle.ConstantTimeCompare([]byte(given), []byte(full)) == 1:
		return FullAccess
	case subtle.ConstantTimeCompare([]byte(given), []byte(data)) == 1:
		return DataAccess
	}
	return NoAccess
}

func (k *keys) dataToken() string { return dataPrefix + k.data + hex.EncodeToString(k.public()) }

// serverConfig has the same certificate on every node and at every start, so that a stock
// client can be given it as its authority.
func (k *keys) serverConfig() (*tls.Config, error) {
	certificate, err := selfSigned(k.private())
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true}, err
}

// selfSigned uses no randomness, so the same key gives the same bytes.
func selfSigned(key crypto.Signer) (tls.Certificate, error) {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: ServerName},
		DNSNames:     []string{ServerName},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func (k *keys) clientConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The pin stands in for the checks of name and issuer.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !k.public().Equal(state.PeerCertificates[0].PublicKey) {
				return errUnpinned
			}
			return nil
		},
	}
}

// A Gate guards a port that is not gRPC's with the cluster's token and certificate.
type Gate struct {
	token, dataToken string
	config           *tls.Config
}

// NewGate returns the gate for a cluster's token.
func NewGate(token string) (*Gate, error) {
	k, err := newKeys(token)
	if err != nil {
		return nil, err
	}
	if k.private == nil {
		return nil, ErrDataToken
	}
	config, err := k.server()
	return &Gate{token, k.dataToken(), config}, err
}

// DataToken returns the token that reads and writes the store and does nothing else. The
// cluster's token cannot be had from it.
func (g *Gate) DataToken() string { return g.dataToken }

// Certificate returns the nodes' certificate, as PEM.
func (g *Gate) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.config.Certificates[0].Certificate[0]})
}

// Access returns what a password allows.
func (g *Gate) Access(password string) Access { return match(password, g.token, g.dataToken) }

// Accept waits for a connection's first byte, and speaks TLS if the client does. It reports
// whether the connection is private: encrypted, or on loopback.
func (g *Gate) Accept(conn net.Conn) (_ net.Conn, private bool, _ error) {
	conn, secure, err := sniff(conn)
	switch {
	case err != nil:
		return nil, false, err
	case secure:
		return tls.Server(conn, g.config), true, nil
	}
	return conn, isLoopback(conn.RemoteAddr()), nil
}
