// Package node is the daemon of a cluster. It owns a machine's slots, the
// executors of the programs that use them, and those programs' files.
//
// What must always hold:
//
//   - An executor, its children and its program's files last no longer than the
//     driver's session, and no process outlives the node.
//   - No slot is idle while a task is queued for one.
//   - Sessions and fetches never depend on the coordinator, which only knows
//     who the members are.
//   - The token is in no argument, environment or log of a process started here.
//   - A node writes only in its own directory, unless asked to publish its token.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scratch"
)

// Config describes a node. Zero values are safe defaults.
type Config struct {
	// Listen defaults to a free port on loopback.
	Listen string
	// Advertise is how others reach the node: a host, with a port if it is not Listen's.
	Advertise string
	// Join has addresses of members, with commas between them. A name may stand for
	// several. Without any, the node is the coordinator until another is elected.
	Join string
	// Shared says that all nodes have this Join, so that it may name this node alone for a while.
	Shared bool
	// Token defaults, with Join, to what rpc.FindToken finds. A coordinator
	// makes one, and keeps it in Dir if there is a Dir.
	Token string
	// Dir holds the node's files, by default in the system's temporary
	// directory. Several nodes may share one.
	Dir string
	// Slots is how many tasks run at once, by default one for each processor.
	Slots int
	// NoTasks makes a node that runs no programs.
	NoTasks bool
	// Drivers lets it run remote drivers all the same.
	Drivers bool
	// Ceiling is the node's rpc.Member.Ceiling.
	Ceiling int
	// Memory is the budget of each executor, by default half the machine's.
	Memory int64
	// Timeout is how long a peer may be silent.
	Timeout time.Duration
	// Linger is how long a draining node that has nothing to do waits for
	// drivers that keep their sessions.
	Linger time.Duration
	// CacheSize bounds the bytes of the binaries kept for later runs.
	CacheSize int64
	// Publish lets rpc.FindToken find the token, for as long as the node runs.
	Publish bool
	// Log defaults to no logging.
	Log *slog.Logger
	// History, if set, takes the data of drivers' History frames.
	History func([]byte) `json:"-"`
	// Extend is called once the node has its address and token, and returns more routes to serve.
	Extend func(context.Context, *Node) (map[rpc.Route]rpc.Handler, error) `json:"-"`
}

func (c Config) withDefaults() Config {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	if c.Slots = cmp.Or(c.Slots, runtime.GOMAXPROCS(0)); c.NoTasks {
		c.Slots = 0
	}
	if c.Memory == 0 {
		c.Memory = DefaultMemory()
	}
	c.Timeout = cmp.Or(c.Timeout, rpc.DefaultTimeout)
	c.Linger = cmp.Or(c.Linger, 3*time.Second)
	c.CacheSize = cmp.Or(c.CacheSize, 1<<30)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return c
}

// DefaultMemory is the default of Config.Memory.
func DefaultMemory() int64 { return host.Memory() / 2 }

// errLeaving is the answer of a node that is draining or closed.
var errLeaving = fmt.Errorf("%w: it is leaving the cluster", rpc.ErrUnreachable)

// A Node is a running daemon.
type Node struct {
	config Config
	log    *slog.Logger
	self   rpc.Member // as it started; see member

	// ctx ends when the node closes, and wg holds what runs until then.
	ctx    context.Context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup
	close  func() error

	draining   context.Context // ends when draining begins
	beginDrain context.CancelFunc

	scratch   *scratch.Dir
	dir       string
	published []func() // each withdraws a token file
	listener  *net.TCPListener
	server    *rpc.Server
	client    *rpc.Client

	seeds    seeds
	election election
	roster   roster
	slots    slots
	binaries binaries
	drivers  drivers
	// fetches counts those under way, and served those begun.
	fetches, served atomic.Int64

	mu       sync.Mutex
	sessions map[string]*session // by program
}

// Start returns once the node serves and has joined. It waits for a coordinator
// that has yet to start.
func Start(c Config) (*Node, error) { return StartContext(context.Background(), c) }

// StartContext is Start that gives up when ctx ends. ctx has no later effect.
func StartContext(ctx context.Context, c Config) (*Node, error) {
	if errUnsupported != nil {
		return nil, errUnsupported
	}
	if c.Slots < 0 || c.Memory < 0 || c.Timeout < 0 {
		return nil, errors.New("slots, memory and timeout cannot be negative")
	}
	c = c.withDefaults()
	n := &Node{config: c, log: c.Log, scratch: scratch.Open(c.Dir), sessions: map[string]*session{}}
	n.ctx, n.cancel = context.WithCancelCause(context.Background())
	n.draining, n.beginDrain = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.shutDown)
	n.slots.free = c.Slots
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	listener, err := net.Listen("tcp", n.config.Listen)
	if err != nil {
		return err
	}
	if err := n.serve(ctx, listener); err != nil {
		_ = listener.Close()
		return err
	}
	if err := n.join(ctx); err != nil {
		return fmt.Errorf("joining the cluster: %w", err)
	}
	n.log.Info("node is ready", "id", n.self.ID, "coordinator", n.roster.leads(),
		"slots", n.self.Slots, "memory", host.FormatSize(n.self.Memory))
	return nil
}

func (n *Node) serve(ctx context.Context, listener net.Listener) (err error) {
	n.listener = listener.(*net.TCPListener)
	bound := listener.Addr().(*net.TCPAddr)
	n.findSeeds(ctx)
	hostname, _ := os.Hostname()
	n.self = rpc.Member{
		ID: newID(), Address: advertised(n.config, bound, n.seed(0)), Host: hostname, Ceiling: n.config.Ceiling,
		Slots: n.config.Slots, Memory: n.config.Memory, OS: runtime.GOOS, Arch: runtime.GOARCH,
	}
	n.log = n.log.With("node", n.self.Address)
	if n.config.Join == "" {
		n.roster.lead(n.self, "")
	}
	if n.dir, err = n.scratch.NewPath(); err != nil {
		return err
	}
	n.binaries = binaries{dir: filepath.Join(n.dir, "bin"), limit: n.config.CacheSize}
	if err := n.settleToken(ctx, bound); err != nil {
		return err
	}
	if n.client, err = rpc.NewClient(n.config.Token); err != nil {
		return err
	}
	n.client.SetTimeout(n.config.Timeout)
	routes := map[rpc.Route]rpc.Handler{
		rpc.RouteJoin:    rpc.Handle(n.serveJoin),
		rpc.RouteMembers: rpc.Handle(n.serveMembers),
		rpc.RouteWatch:   rpc.Handle(n.serveWatch),
		rpc.RouteStatus:  rpc.Handle(n.serveStatus),
		rpc.RouteAttach:  rpc.Handle(n.serveAttach),
		rpc.RouteFetch:   rpc.Handle(n.serveFetch),
		rpc.RouteRun:     rpc.Handle(n.serveRun),
		rpc.RouteLogs:    rpc.Handle(n.serveLogs),
		rpc.RouteStop:    rpc.Handle(n.serveStop),
		rpc.RouteAdopt:   rpc.Handle(n.serveAdopt),
		rpc.RouteCopy:    rpc.Handle(n.serveCopy),
		rpc.RouteRelay:   rpc.Handle(n.serveRelay),
	}
	if n.config.NoTasks {
		refuse := func(*rpc.Stream) error {
			return fmt.Errorf("%w: the node is store-only, and runs no programs", rpc.ErrRefused)
		}
		if routes[rpc.RouteAttach] = refuse; !n.config.Drivers {
			routes[rpc.RouteRun] = refuse
		}
	}
	if n.config.Extend != nil {
		more, err := n.config.Extend(ctx, n)
		if err != nil {
			return err
		}
		maps.Copy(routes, more)
	}
	n.server, err = rpc.Serve(listener, n.config.Token, n.config.Timeout, routes)
	return err
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// Address is where others reach the node.
func (n *Node) Address() string { return n.self.Address }

// Others returns the addresses of the other members as far as the node knows them, and Join.
func (n *Node) Others() []string {
	members, _ := n.roster.get()
	addresses := n.Seeds()
	for _, m := range members {
		addresses = append(addresses, m.Address)
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return address == n.self.Address })
}

// Roster returns the members as far as the node knows them, the coordinator first.
func (n *Node) Roster() []rpc.Member {
	members, _ := n.roster.get()
	return members
}

// Token is the cluster's token.
func (n *Node) Token() string { return n.config.Token }

func (n *Node) member() rpc.Member {
	m := n.self
	m.Draining = n.draining.Err() != nil
	return m
}

func (n *Node) serveStatus(s *rpc.Stream, _ struct{}) error { return s.Put(n.Status()) }

// Status tells what the node is doing.
func (n *Node) Status() rpc.Status {
	return rpc.Status{
		Node: n.member(), Coordinator: n.roster.leads(),
		Programs: n.programs(), Drivers: n.drivers.status(),
	}
}

// Drain tells the drivers that the node is leaving, waits until they no longer
// need it, and closes it. If ctx ends first, it closes the node then and says so.
func (n *Node) Drain(ctx context.Context) error {
	n.log.Info("draining")
	n.beginDrain()
	n.roster.register(n.member(), nil)
	const poll = 10 * time.Millisecond
	var err error
	var idle time.Duration
	for last := int64(-1); err == nil && idle < n.config.Linger; err = rpc.Sleep(ctx, poll) {
		held, granted := n.slots.load()
		busy := held > 0 || n.fetches.Load() > 0 || n.drivers.anyRunning()
		if !busy && len(n.programs()) == 0 {
			break
		}
		idle += poll
		if now := granted + n.served.Load(); busy || now != last {
			last, idle = now, 0
		}
	}
	return errors.Join(err, n.Close())
}

// Close ends all executors and drivers at once, and removes the node's files.
// It may be called more than once, and during Drain.
func (n *Node) Close() error { return n.close() }

func (n *Node) shutDown() error {
	// Once the port is free, these files may be a successor's.
	for _, withdraw := range n.published {
		withdraw()
	}
	n.cancel(errLeaving)
	if n.server != nil {
		n.server.Close()
	}
	n.wg.Wait()
	if n.client != nil {
		n.client.Close()
	}
	return n.scratch.Close()
}

// TasksStarted counts the tasks that were ever given a slot.
func (n *Node) TasksStarted() int64 {
	_, granted := n.slots.load()
	return granted
}
