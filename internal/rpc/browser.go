package rpc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"slices"
)

// ViewKey returns the key that shows the web page and does nothing else. The cluster's token
// cannot be had from it.
func (g *Gate) ViewKey() string { return hex.EncodeToString(derive(g.token, "brasa view key")[:16]) }

// ForBrowsers returns a Gate that accepts with a second certificate, for clients that do not speak Ed25519, as
// browsers do not. That too is the same on every node. It has the given SHA-256 fingerprint.
func (g *Gate) ForBrowsers() (_ *Gate, fingerprint string, _ error) {
	var key *ecdsa.PrivateKey
	for i := 0; key == nil; i++ { // one number in four billion is too large
		key, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), derive(g.token, fmt.Sprint("brasa browser key ", i)))
	}
	certificate, err := selfSigned(key)
	if err != nil {
		return nil, "", err
	}
	both := *g
	both.config = g.config.Clone()
	both.config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if slices.Contains(hello.SignatureSchemes, tls.Ed25519) {
			return &g.config.Certificates[0], nil
		}
		return &certificate, nil
	}
	both.config.Certificates = nil
	return &both, fmt.Sprintf("%x", sha256.Sum256(certificate.Certificate[0])), nil
}
