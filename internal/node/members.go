package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// A roster lists the members. On the coordinator, a node is a member for as
// long as its Join call lasts. Other nodes keep the last list they were sent.
type roster struct {
	mu      sync.Mutex
	members []rpc.Member // replaced, never changed
	calls   map[string]*rpc.Stream
	changed chan struct{}
	// coordinator is its address, on another node that is in touch with it.
	coordinator string
}

// get returns the members, and a channel that is closed when they change.
func (r *roster) get() ([]rpc.Member, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.members, r.changed
}

func (r *roster) setLocked(members []rpc.Member) {
	r.members = members
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// register adds or updates m. It replaces an earlier node at the same address.
func (r *roster) register(m rpc.Member, call *rpc.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[string]*rpc.Stream{}
	}
	if old := r.calls[m.Address]; old != nil && old != call {
		old.Abort(fmt.Errorf("%w: another node has joined as %s", rpc.ErrRefused, m.Address))
	}
	r.calls[m.Address] = call
	members := slices.Clone(r.members)
	if i := slices.IndexFunc(members, at(m.Address)); i >= 0 {
		members[i] = m
	} else {
		members = append(members, m)
	}
	r.setLocked(members)
}

func (r *roster) remove(address string, call *rpc.Stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls[address] == call {
		delete(r.calls, address)
		r.setLocked(slices.DeleteFunc(slices.Clone(r.members), at(address)))
	}
}

func at(address string) func(rpc.Member) bool {
	return func(m rpc.Member) bool { return m.Address == address }
}

func (r *roster) mirror(coordinator string, members []rpc.Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.coordinator = coordinator
	if members != nil {
		r.setLocked(members)
	}
}

func (r *roster) coordinatorAddress() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.coordinator
}

// follow calls send with the members, and again at each change, until ctx ends.
func (r *roster) follow(ctx context.Context, send func([]rpc.Member) error) error {
	for {
		members, changed := r.get()
		if len(members) > 0 {
			if err := send(members); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errNotJoined = fmt.Errorf("%w: it is not in touch with a coordinator", rpc.ErrUnreachable)

func (n *Node) serveMembers(s *rpc.Stream, _ struct{}) error {
	// The list here may lag behind a node that has just joined, so it serves
	// only when the coordinator does not answer soon.
	if coordinator := n.roster.coordinatorAddress(); coordinator != "" {
		ctx, cancel := context.WithTimeout(s.Context(), 500*time.Millisecond)
		defer cancel()
		if members, err := n.client.Members(ctx, coordinator); err == nil {
			return s.Put(members)
		}
	}
	members, _ := n.roster.get()
	if len(members) == 0 {
		return errNotJoined
	}
	return s.Put(members)
}

func (n *Node) serveWatch(s *rpc.Stream, _ struct{}) error {
	return n.roster.follow(s.Context(), func(members []rpc.Member) error { return s.Put(members) })
}

func (n *Node) serveJoin(s *rpc.Stream, m rpc.Member) error {
	host, _, _ := net.SplitHostPort(m.Address)
	switch {
	case m.Address == n.self.Address:
		return fmt.Errorf("%w: a node cannot join itself, or a node with its own address", rpc.ErrRefused)
	case net.ParseIP(host).IsLoopback() && !s.FromLoopback():
		return fmt.Errorf("%w: other machines cannot reach %s; give the node an address with --listen", rpc.ErrRefused, m.Address)
	case n.config.Join != "":
		if members, _ := n.roster.get(); len(members) > 0 {
			return s.Put(rpc.Roster{Redirect: members[0].Address})
		}
		return errNotJoined
	}
	n.roster.register(m, s)
	defer n.roster.remove(m.Address, s)
	n.log.Info("node joined", "address", m.Address, "id", m.ID)

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		_ = n.roster.follow(s.Context(), func(members []rpc.Member) error {
			return s.Put(rpc.Roster{Members: members, Timeout: n.config.Timeout})
		})
	})
	for {
		if err := s.Get(&m.Draining); err != nil {
			n.log.Info("node left", "address", m.Address, "id", m.ID, "reason", reason(err))
			s.Abort(err)
			return err
		}
		n.roster.register(m, s)
	}
}

// reason words the end of a call for the log.
func reason(err error) string {
	if errors.Is(err, context.Canceled) || errors.Is(err, io.EOF) {
		return "disconnected"
	}
	return err.Error()
}

// join registers with the coordinator, and keeps the node registered until it closes.
func (n *Node) join(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { n.cancel(context.Cause(ctx)) })
	defer stop()
	var call *rpc.Stream
	register := func() (err error) {
		call, err = n.register()
		return err
	}
	if err := n.retry(n.ctx, register); err != nil {
		return err
	}
	n.wg.Go(func() {
		for {
			err := n.stayRegistered(call)
			for err != nil {
				if n.ctx.Err() == nil {
					n.log.Warn("lost the coordinator; running programs go on", "reason", reason(err))
				}
				pause := time.Second // for a refusal, which is unlikely to pass soon
				if errors.Is(err, rpc.ErrUnreachable) {
					pause = 0
				}
				if rpc.Sleep(n.ctx, pause) != nil {
					return
				}
				err = n.retry(n.ctx, register)
			}
			n.log.Info("joined again")
		}
	})
	return context.Cause(ctx)
}

// retry repeats try for as long as the node to join cannot be reached.
func (n *Node) retry(ctx context.Context, try func() error) error {
	for first := true; ; first = false {
		err := try()
		if !errors.Is(err, rpc.ErrUnreachable) {
			return err
		}
		if first && ctx.Err() == nil {
			n.log.Info("waiting for the coordinator", "reason", err)
		}
		if err := rpc.Sleep(ctx, rpc.RetryInterval); err != nil {
			return err
		}
	}
}

// register opens a Join call, and returns it once the first list has come.
func (n *Node) register() (*rpc.Stream, error) {
	call, err := n.client.Open(n.ctx, n.coordinator, rpc.RouteJoin, n.member())
	if err != nil {
		return nil, err
	}
	var roster rpc.Roster
	if err := call.Get(&roster); err != nil {
		call.Close()
		return nil, err
	}
	if roster.Redirect != "" {
		call.Close()
		if n.coordinator != n.config.Join || roster.Redirect == n.coordinator {
			return nil, errNotJoined
		}
		n.coordinator = roster.Redirect
		return n.register()
	}
	call.SetTimeout(roster.Timeout)
	n.roster.mirror(n.coordinator, roster.Members)
	return call, nil
}

// stayRegistered follows call until it fails.
func (n *Node) stayRegistered(call *rpc.Stream) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	defer call.Close()
	wg.Go(func() { n.onDrain(call.Context(), func() { _ = call.Put(true) }) })
	for {
		var roster rpc.Roster
		if err := call.Get(&roster); err != nil {
			n.roster.mirror("", nil)
			return err
		}
		n.roster.mirror(n.coordinator, roster.Members)
	}
}

// onDrain calls tell if the node begins to drain before ctx ends.
func (n *Node) onDrain(ctx context.Context, tell func()) {
	select {
	case <-n.draining.Done():
		tell()
	case <-ctx.Done():
	}
}
