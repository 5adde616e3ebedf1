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
	// leading is set on the coordinator.
	leading bool
}

// lead makes self the coordinator. The others stay listed, until dismiss, while they come to register.
func (r *roster) lead(self rpc.Member, lost string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(r.members), func(m rpc.Member) bool { return m.Address == self.Address || m.Address == lost })
	r.leading, r.coordinator, r.calls = true, "", map[string]*rpc.Stream{self.Address: nil}
	r.setLocked(append([]rpc.Member{self}, others...))
}

// dismiss drops the members that have not registered.
func (r *roster) dismiss() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setLocked(slices.DeleteFunc(slices.Clone(r.members), func(m rpc.Member) bool {
		_, registered := r.calls[m.Address]
		return !registered
	}))
}

// resign sends the members away, to register with the next coordinator.
func (r *roster) resign() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		if call != nil {
			call.Abort(errNotJoined)
		}
	}
	r.leading, r.calls = false, nil
}

func (r *roster) leads() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leading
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
// It reports whether this node is the coordinator, and does nothing otherwise.
func (r *roster) register(m rpc.Member, call *rpc.Stream) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.leading {
		return false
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
	return true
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
	case m.ID == n.self.ID && (n.config.Shared || len(n.Seeds()) > 1):
		return errNotJoined
	case m.Address == n.self.Address:
		return fmt.Errorf("%w: a node cannot join itself, or a node with its own address", rpc.ErrRefused)
	case net.ParseIP(host).IsLoopback() && !s.FromLoopback():
		return fmt.Errorf("%w: other machines cannot reach %s; give the node an address with --listen", rpc.ErrRefused, m.Address)
	case !n.roster.register(m, s):
		if coordinator := n.roster.coordinatorAddress(); coordinator != "" {
			return s.Put(rpc.Roster{Redirect: coordinator})
		}
		return errNotJoined
	}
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
