package node

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// seeds are the addresses that Config.Join stands for. Names are looked up again in the
// background, at most once a second and only while somebody asks.
type seeds struct {
	list   atomic.Pointer[[]string]
	wanted chan struct{}
}

// resolve keeps a name that has one address, or none as yet, and replaces one that has several.
func resolve(ctx context.Context, join string) (addresses []string) {
	ctx, cancel := context.WithTimeout(ctx, rpc.DefaultTimeout)
	defer cancel()
	for entry := range strings.SplitSeq(join, ",") {
		host, port, _ := net.SplitHostPort(entry)
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // dialling the name reports a failure
		// One machine may have an address of each family, and its node may listen on one alone.
		var v4, v6 []string
		for _, ip := range ips {
			if address := net.JoinHostPort(ip.Unmap().String(), port); ip.Unmap().Is4() {
				v4 = append(v4, address)
			} else {
				v6 = append(v6, address)
			}
		}
		switch {
		case len(v4) > 1:
			addresses = append(addresses, v4...)
		case len(v6) > 1 && len(v4) == 0:
			addresses = append(addresses, v6...)
		default:
			addresses = append(addresses, entry)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (n *Node) findSeeds(ctx context.Context) {
	s := &n.seeds
	if s.list.Store(new([]string)); n.config.Join == "" {
		return
	}
	s.list.Store(new(resolve(ctx, n.config.Join)))
	s.wanted = make(chan struct{}, 1)
	n.wg.Go(func() {
		for rpc.Sleep(n.ctx, time.Second) == nil {
			select {
			case <-s.wanted:
				s.list.Store(new(resolve(n.ctx, n.config.Join)))
			case <-n.ctx.Done():
			}
		}
	})
}

// Seeds returns the addresses that Join stood for when it was last looked up. One may be the node's own.
func (n *Node) Seeds() []string {
	select {
	case n.seeds.wanted <- struct{}{}:
	default:
	}
	return slices.Clone(*n.seeds.list.Load())
}

// seed returns one of Seeds, each in turn, or "" without Join.
func (n *Node) seed(try int) string {
	if all := n.Seeds(); len(all) > 0 {
		return all[try%len(all)]
	}
	return ""
}

// Early serves routes until stop, before the node serves its own. It is for Config.Extend.
// To all other calls the node is unreachable meanwhile.
func (n *Node) Early(routes map[rpc.Route]rpc.Handler) (stop func(), _ error) {
	routes[rpc.RouteOthers] = func(*rpc.Stream) error { return errNotJoined }
	server, err := rpc.Serve(lent{n.listener}, n.config.Token, n.config.Timeout, routes)
	if err != nil {
		return nil, err
	}
	return func() {
		server.Close()
		_ = n.listener.SetDeadline(time.Time{})
	}, nil
}

// A lent listener stays open when it is closed.
type lent struct{ *net.TCPListener }

func (l lent) Close() error { return l.SetDeadline(time.Unix(1, 0)) }
