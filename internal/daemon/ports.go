package daemon

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// By default the ports for Redis clients and the web page are this far above the node's own.
const (
	proxyOffset   = 100
	clusterOffset = 200
	uiOffset      = 300
)

// ports are the listeners for Redis clients and the web page.
type ports struct {
	proxy, cluster, ui net.Listener
	host               string // by which others reach the node
}

// listen opens the ports for Redis clients. last has those of the node's last run, which it takes again if its
// own port is not a fixed one.
func (p *ports) listen(c Config, last proto.Contact) (err error) {
	if p.proxy, err = open(c, "--resp", c.RESP, last.RESP, proxyOffset); err == nil {
		p.cluster, err = open(c, "--resp-cluster", c.RESPCluster, last.RESPCluster, clusterOffset)
	}
	return err
}

// open listens at the address that a flag has given, or else beside the node's port, or anywhere.
func open(c Config, flag, given, before string, offset int) (net.Listener, error) {
	if given != "" {
		listener, err := net.Listen("tcp", given)
		if err != nil {
			err = fmt.Errorf("%s: %w", flag, err)
		}
		return listener, err
	}
	host, port, _ := net.SplitHostPort(cmp.Or(c.Node.Listen, "127.0.0.1:0"))
	_, usual, _ := net.SplitHostPort(before)
	if n, _ := strconv.Atoi(port); n != 0 {
		usual = strconv.Itoa(n + offset)
	}
	if listener, err := net.Listen("tcp", net.JoinHostPort(host, usual)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", net.JoinHostPort(host, "0"))
}

func (p *ports) address(l net.Listener) string {
	bound := l.Addr().(*net.TCPAddr)
	if bound.IP.IsLoopback() {
		return bound.String()
	}
	return net.JoinHostPort(p.host, strconv.Itoa(bound.Port))
}

func (p *ports) close() {
	for _, l := range []net.Listener{p.proxy, p.cluster, p.ui} {
		if l != nil {
			_ = l.Close() // the server may have
		}
	}
}
