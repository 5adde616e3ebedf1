// Package daemon puts together what `brasa node` runs: a node that runs programs, its part of
// the store, the ports for Redis clients and the web page. Programs link only the first, so they stay small.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/resp"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scale"
	"github.com/brasa-engine/brasa/internal/store"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const (
	// readyWait bounds the wait for the store at the start. Programs can run without it.
	readyWait = 5 * time.Second
	// handOverWait bounds the passing on of leaderships at the end.
	handOverWait = 3 * time.Second
)

// Config describes a daemon.
type Config struct {
	Node node.Config
	// NoStore makes a node that holds no replicas. It still forwards to those that do.
	NoStore bool
	// Expect lets nodes that all have one Join found a cluster, once that many are there without data.
	Expect int
	// TotalMemory stands in for the machine's or the container's, of which the default budgets are shares.
	TotalMemory int64
	// Scale names the compute nodes to scale, if any.
	Scale scale.Config
	// Store's home, addresses, Seeds, Token and Log are filled in.
	Store store.Config
	// OwnsProcess lets the daemon tune the Go heap for its store.
	OwnsProcess bool
	// DefaultStoreDir stands in for the node's directory, for the store, if the user chose none.
	DefaultStoreDir string
	// FS is where the store's files are, by default on disk.
	FS vfs.FS `json:"-"`
	// RESP and RESPCluster are where Redis clients connect. By default they are beside the node's port.
	RESP, RESPCluster string
	// RESPClear lets other machines use the data token without TLS.
	RESPClear bool
	// UI is where the web page is served, by default beside the node's port.
	UI string
}

// A Daemon is running.
type Daemon struct {
	*node.Node
	config Config
	log    *slog.Logger

	store *store.Store // or nil
	// knewCluster says that the store's directory was not new.
	knewCluster bool
	scaler      *scale.Scaler // or nil
	stopScaling func()
	router      *router.Router
	ports       ports
	resp        *resp.Server
	site        *site
	archive     history.Archive
	ready       atomic.Bool // it has joined, and is not draining
}

// Start returns once the node serves and has joined. ctx has no later effect.
func Start(ctx context.Context, c Config) (_ *Daemon, err error) {
	if c.NoStore && c.Node.NoTasks {
		return nil, errors.New("a node must run programs, hold replicas, or both")
	}
	if !c.NoStore && c.Node.Dir == "" {
		return nil, errors.New("the store needs a directory: give --dir")
	}
	if c.Expect > 0 && (c.NoStore || c.Node.Join == "" || c.Node.Token == "") {
		return nil, errors.New("--expect is for a node that holds replicas, and needs --join and a token in " +
			rpc.TokenVariable + " or " + rpc.TokenFileVariable)
	}
	if err := c.divideMemory(); err != nil {
		return nil, err
	}
	d := &Daemon{config: c, log: cmp.Or(c.Node.Log, slog.New(slog.DiscardHandler))}
	if c.Scale.Deployment != "" {
		if d.scaler, err = scale.New(c.Scale, d.log); err != nil {
			return nil, err
		}
		c.Node.Ceiling = c.Scale.Max * c.Scale.Slots
	}
	c.Node.Extend, c.Node.History, c.Node.Shared = d.extend, d.remember, c.Expect > 0
	if d.Node, err = node.StartContext(ctx, c.Node); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if d.scaler != nil {
		var wg sync.WaitGroup
		scaling, cancel := context.WithCancel(context.Background())
		d.stopScaling = func() { cancel(); wg.Wait() }
		wg.Go(func() { d.scaler.Run(scaling, d.Address(), d.Roster) })
	}
	close(d.site.started)
	d.ready.Store(true)
	if d.store != nil {
		waiting, cancel := context.WithTimeout(ctx, readyWait)
		defer cancel()
		if err := d.store.Ready(waiting); d.store.Context().Err() != nil || ctx.Err() != nil {
			return nil, errors.Join(err, d.Close())
		} else if err != nil {
			d.log.Warn("the store's directory has no majority yet; programs can run meanwhile")
		}
	}
	return d, nil
}

// extend starts all but the node, and returns their routes.
func (d *Daemon) extend(ctx context.Context, n *node.Node) (routes map[rpc.Route]rpc.Handler, err error) {
	d.log = d.log.With("node", n.Address())
	gate, err := rpc.NewGate(n.Token())
	if err != nil {
		return nil, err
	}
	d.ports.host, _, _ = net.SplitHostPort(n.Address())
	pageRoutes, err := d.serveWeb(n, gate)
	if err != nil {
		return nil, err
	}
	view := func() (proto.NodeID, *proto.Map) { return 0, nil }
	if d.config.NoStore {
		routes, err = d.forward(n)
	} else if routes, err = d.openStore(ctx, n); err == nil {
		view = d.store.View
	}
	if err != nil {
		return nil, err
	}
	if routes[rpc.RouteMuster] = rpc.Handle(d.serveMuster); d.scaler != nil {
		routes[rpc.RouteDemand] = rpc.Handle(d.scaler.Serve)
	}
	maps.Copy(routes, pageRoutes)
	d.resp = resp.Serve(d.ports.proxy, d.ports.cluster, resp.Config{
		Router: d.router, Gate: gate, View: view, AllowClear: d.config.RESPClear, Log: d.log,
	})
	proxy, cluster := d.RESP()
	d.log.Info("Redis clients may connect", "proxy", proxy, "cluster", cluster)
	return routes, nil
}

var errNoStore = fmt.Errorf("%w: the cluster has no store, since its first node is compute-only", rpc.ErrRefused)

// forward starts a compute-only node's client of the store.
func (d *Daemon) forward(n *node.Node) (_ map[rpc.Route]rpc.Handler, err error) {
	if err := d.ports.listen(d.config, proto.Contact{}); err != nil {
		return nil, err
	}
	d.router, err = router.New(router.Config{Token: n.Token(), InNode: true, Seeds: n.Others})
	return map[rpc.Route]rpc.Handler{
		rpc.RouteMap: rpc.Handle(func(s *rpc.Stream, request router.MapRequest) error {
			if d.config.Node.Join == "" {
				return errNoStore
			}
			return d.router.ServeMap(s, request)
		}),
	}, err
}

func (d *Daemon) openStore(ctx context.Context, n *node.Node) (map[rpc.Route]rpc.Handler, error) {
	c := d.config.Store
	c.Seeds, c.Token, c.Log, c.Elected = n.Seeds, n.Token(), d.log, n.Elect
	c.Found = d.config.Node.Join == ""
	claim := store.Claim{FS: d.config.FS, Address: n.Address(), Joins: !c.Found}
	claim.Dir, claim.Casual = cmp.Or(d.config.DefaultStoreDir, d.config.Node.Dir), d.config.DefaultStoreDir != ""
	maps, err := askAll[*proto.Map](ctx, n, rpc.RouteMap, router.MapRequest{})
	for _, m := range maps {
		if claim.Cluster != "" && claim.Cluster != m.Cluster {
			return nil, fmt.Errorf("--join %s names nodes of two clusters", d.config.Node.Join)
		}
		claim.Cluster, c.Peers = m.Cluster, append(c.Peers, m.Nodes...)
	}
	if len(maps) == 0 && errors.Is(err, rpc.ErrRefused) {
		return nil, fmt.Errorf("joining the cluster: %w; give this node --role compute", err)
	}
	if c.Home, err = store.ClaimHome(claim); err != nil {
		return nil, err
	}
	if d.knewCluster = !c.Home.New(); !d.knewCluster && d.config.Expect > 0 && len(maps) == 0 {
		if c.Found, err = d.muster(ctx, n); err != nil {
			return nil, errors.Join(err, c.Home.Release())
		}
	}
	if err := d.ports.listen(d.config, c.Home.Last()); err != nil {
		return nil, errors.Join(err, c.Home.Release())
	}
	c.Contact.Address = n.Address()
	c.Contact.RESP, c.Contact.RESPCluster = d.RESP()
	if d.store, err = store.Open(c); err != nil {
		return nil, err
	}
	d.log.Info("the store's files are kept", "dir", c.Home.Path())
	d.router = d.store.Router()
	return d.store.Routes(), nil
}

// RESP returns where Redis clients reach the proxy port and the cluster port.
func (d *Daemon) RESP() (proxy, cluster string) {
	return d.ports.address(d.ports.proxy), d.ports.address(d.ports.cluster)
}

// Store returns the node's store, or nil.
func (d *Daemon) Store() *store.Store { return d.store }

// Failed is closed when the store has stopped, for the reason that Close returns.
func (d *Daemon) Failed() <-chan struct{} {
	if d.store == nil {
		return nil
	}
	return d.store.Context().Done()
}

// Drain passes on the node's leaderships, lets its programs go, and closes it. Its replicas
// stay, for when it returns. If ctx ends first, it closes the node then and says so.
func (d *Daemon) Drain(ctx context.Context) error {
	d.ready.Store(false)
	d.site.bequeath(ctx)
	if d.store != nil {
		handing, cancel := context.WithTimeout(ctx, handOverWait)
		defer cancel()
		d.store.HandOver(handing)
	}
	return errors.Join(d.Node.Drain(ctx), d.Close())
}

// Close stops the daemon at once. It may be called again.
func (d *Daemon) Close() (err error) {
	if d.stopScaling != nil {
		d.stopScaling()
	}
	if d.resp != nil {
		d.resp.Close()
	}
	d.site.close()
	d.ports.close()
	if d.Node != nil {
		err = d.Node.Close()
	}
	if d.store != nil {
		err = errors.Join(err, d.store.Close())
		if cause := context.Cause(d.store.Context()); !errors.Is(cause, store.ErrClosed) {
			err = errors.Join(cause, err)
		}
	} else if d.router != nil {
		d.router.Close()
	}
	return err
}
