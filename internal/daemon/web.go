package daemon

import (
	"context"
	"net/http"
	"net/http/pprof"
	"os"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/web"
)

// askWait is how long the page waits for other nodes. It shows what it has by then.
const askWait = time.Second

// A site is the node's web page. It shows the whole cluster, by asking the other nodes.
type site struct {
	*Daemon
	node   *node.Node
	client *rpc.Client
	server *web.Server
	// started is closed once the Daemon is whole. Until then only the probes are answered.
	started chan struct{}
	copies  copies
}

// serveWeb starts the web page, and returns the routes by which the other nodes' pages ask this one.
func (d *Daemon) serveWeb(n *node.Node, gate *rpc.Gate) (_ map[rpc.Route]rpc.Handler, err error) {
	if d.ports.ui, err = open(d.config, "--ui", d.config.UI, "", uiOffset); err != nil {
		return nil, err
	}
	browsers, _, err := gate.ForBrowsers()
	if err != nil {
		return nil, err
	}
	s := &site{Daemon: d, node: n, started: make(chan struct{})}
	if s.client, err = rpc.NewClient(n.Token()); err != nil {
		return nil, err
	}
	more := map[string]http.Handler{
		"GET /debug/pprof/":        http.HandlerFunc(pprof.Index),
		"GET /debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		"GET /debug/pprof/trace":   http.HandlerFunc(pprof.Trace),
	}
	for pattern, handler := range map[string]http.Handler{
		"GET /api/nodes": web.JSON(s.nodes), "GET /api/store": web.JSON(s.shards), "GET /metrics": s.metrics(),
	} {
		more[pattern] = s.onceStarted(handler)
	}
	hostname, _ := os.Hostname()
	s.server = web.Serve(d.ports.ui, web.Config{
		Accept: browsers.Accept, Key: gate.ViewKey(), Admits: func(password string) bool { return gate.Access(password) == rpc.FullAccess },
		Names: []string{d.ports.host, hostname, rpc.ServerName}, History: s, More: more, Ready: d.ready.Load, Log: d.log,
	})
	d.site = s
	d.log.Info("the web page is served; brasa ui prints a link", "ui", d.UI())
	routes := d.historyRoutes()
	routes[rpc.RoutePage] = rpc.Handle(func(s *rpc.Stream, _ struct{}) error { return s.Put(d.UI()) })
	return routes, nil
}

func (s *site) onceStarted(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.started:
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "the node has yet to join its cluster", http.StatusServiceUnavailable)
		}
	}
}

func (s *site) close() {
	if s != nil {
		s.server.Close()
		s.client.Close()
	}
}

// UI returns the address of the web page.
func (d *Daemon) UI() string { return d.ports.address(d.ports.ui) }

// askEach returns the replies of the nodes that answer in time, by address.
func askEach[Reply any](ctx context.Context, client *rpc.Client, addresses []string, route rpc.Route) map[string]Reply {
	ctx, cancel := context.WithTimeout(ctx, askWait)
	defer cancel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	replies, asked := map[string]Reply{}, map[string]bool{}
	for _, address := range addresses {
		if asked[address] {
			continue
		}
		asked[address] = true
		wg.Go(func() {
			if reply, err := rpc.Ask[Reply](ctx, client, address, route, nil); err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[address] = reply
			}
		})
	}
	wg.Wait()
	return replies
}
