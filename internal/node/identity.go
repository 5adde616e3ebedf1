package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// minTokenSize holds beyond loopback, where anyone can get the certificate and
// test guesses of the token against it.
const minTokenSize = 16

// advertised returns the address that a node bound to bound gives to others.
func advertised(c Config, bound *net.TCPAddr, peer string) string {
	port := strconv.Itoa(bound.Port)
	switch {
	case rpc.CheckAddress(c.Advertise) == nil:
		return c.Advertise
	case c.Advertise != "":
		return net.JoinHostPort(strings.Trim(c.Advertise, "[]"), port)
	case bound.IP.IsUnspecified():
		return net.JoinHostPort(localIP(peer).String(), port)
	}
	return bound.String()
}

// localIP picks one of this machine's addresses: the one that leads to peer, or
// else the first that is not loopback.
func localIP(peer string) net.IP {
	// Dialling UDP chooses a route and sends nothing.
	if conn, err := net.Dial("udp", peer); err == nil {
		defer conn.Close()
		if ip := conn.LocalAddr().(*net.UDPAddr).IP; !ip.IsLoopback() {
			return ip
		}
	}
	addrs, _ := net.InterfaceAddrs()
	for _, v4 := range []bool{true, false} {
		for _, addr := range addrs {
			if a, ok := addr.(*net.IPNet); ok && a.IP.IsGlobalUnicast() && (a.IP.To4() != nil) == v4 {
				return a.IP
			}
		}
	}
	return net.IPv4(127, 0, 0, 1)
}

// TokenFile is where a coordinator with the directory dir keeps the token that it made.
func TokenFile(dir string) string { return filepath.Join(dir, "token") }

// settleToken fills in the token, and publishes it if asked to.
func (n *Node) settleToken(ctx context.Context, bound *net.TCPAddr) (err error) {
	c := &n.config
	switch {
	case c.Token != "":
	case c.Join != "":
		c.Token, err = n.awaitToken(ctx)
	case c.Dir != "":
		path := TokenFile(c.Dir)
		if c.Token, err = rpc.ReadToken(path); errors.Is(err, fs.ErrNotExist) {
			c.Token = rpc.NewToken()
			err = rpc.WriteSecret(path, c.Token)
		}
		n.log.Info("the cluster's token is kept", "file", path)
	default:
		c.Token = rpc.NewToken()
	}
	if err != nil {
		return err
	}
	if len(c.Token) < minTokenSize && !bound.IP.IsLoopback() {
		return fmt.Errorf("a node that listens on %s needs a random token of at least %d characters", c.Listen, minTokenSize)
	}
	if c.Publish {
		n.publish(bound)
	}
	return nil
}

// publish is a convenience, so a user without a home directory gets a warning.
func (n *Node) publish(bound *net.TCPAddr) {
	addresses := []string{n.self.Address, bound.String()}
	if bound.IP.IsUnspecified() {
		port := strconv.Itoa(bound.Port)
		addresses = []string{n.self.Address, net.JoinHostPort(n.self.Host, port), "127.0.0.1:" + port}
	}
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		withdraw, err := rpc.PublishToken(address, n.config.Token)
		if err != nil {
			n.log.Warn("clients on this machine will need "+rpc.TokenVariable, "error", err)
			return
		}
		n.published = append(n.published, withdraw)
	}
}

// awaitToken finds the token of the node to join, which may not have started.
// A file left by an earlier node at that address may hold another token, so a
// token counts only once it has been accepted.
func (n *Node) awaitToken(ctx context.Context) (token string, _ error) {
	// A node listens a moment before it publishes its token.
	const patience = 10
	misses, tries := 0, 0
	err := n.retry(ctx, func() (err error) {
		address := n.seed(tries)
		tries++
		if token, err = rpc.FindToken(address); err == nil {
			err = probe(ctx, address, token)
		}
		if !errors.Is(err, rpc.ErrNoToken) && !errors.Is(err, rpc.ErrToken) {
			return err
		}
		if listening(ctx, address) {
			misses++
		}
		if misses > patience {
			return err
		}
		return fmt.Errorf("%w: %s", rpc.ErrUnreachable, err.Error())
	})
	return token, err
}

func probe(ctx context.Context, address, token string) error {
	client, err := rpc.NewClient(token)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Status(ctx, address)
	return err
}

func listening(ctx context.Context, address string) bool {
	conn, err := (&net.Dialer{Timeout: rpc.DefaultTimeout}).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}
