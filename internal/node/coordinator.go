package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// An election holds whom the store has chosen as the coordinator. The choice is only followed,
// never waited for: without one, the last coordinator stays, and failing that the node that was
// started without Join steps in. So programs run even while the store has no majority.
type election struct {
	mu      sync.Mutex
	address string
	// revoke ends what the node does under another coordinator than the elected one.
	following string
	revoke    context.CancelCauseFunc
}

var errElected = errors.New("another was elected")

// Elect makes the node at address the coordinator. An empty one says that there is no choice now.
func (n *Node) Elect(address string) {
	e := &n.election
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.address = address; address != "" && address != e.following && e.revoke != nil {
		e.revoke(errElected)
	}
}

// follow returns the elected coordinator or else fallback, and a context that ends when
// another is elected.
func (e *election) follow(ctx context.Context, fallback string) (address string, elected bool, _ context.Context) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.revoke != nil {
		e.revoke(nil)
	}
	ctx, e.revoke = context.WithCancelCause(ctx)
	e.following = cmp.Or(e.address, fallback)
	return e.following, e.address != "", ctx
}

// join returns once the node is the coordinator or has registered with it, and keeps it so until
// the node closes.
func (n *Node) join(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { n.cancel(context.Cause(ctx)) })
	defer stop()
	joined := make(chan error, 1)
	n.wg.Go(func() { n.stayJoined(joined) })
	return cmp.Or(<-joined, context.Cause(ctx))
}

// stayJoined sends the outcome of the first registration to joined.
func (n *Node) stayJoined(joined chan<- error) {
	var last string // the coordinator
	var lost time.Time
	settled := func(coordinator string) {
		if joined != nil {
			joined <- nil
		} else if coordinator != last || !lost.IsZero() {
			n.log.Info("joined again", "coordinator", coordinator)
		}
		joined, last, lost = nil, coordinator, time.Time{}
	}
	next := cmp.Or(n.seed(0), n.self.Address)
	for tries := 0; ; tries++ {
		address, elected, ctx := n.election.follow(n.ctx, next)
		var redirect string
		var err error
		if address == n.self.Address && (elected || n.config.Join == "") {
			n.coordinate(ctx, last, settled)
		} else {
			n.roster.resign()
			redirect, err = n.register(ctx, address, settled)
		}
		pause := rpc.RetryInterval
		switch {
		case n.ctx.Err() != nil:
			err = context.Cause(n.ctx)
		case ctx.Err() != nil:
			next = cmp.Or(last, next)
			continue
		case redirect != "" && tries%4 != 3: // nodes may point at each other for a moment
			next = redirect
			continue
		case redirect != "":
			err = errNotJoined
		case !errors.Is(err, rpc.ErrUnreachable):
			pause = time.Second // a refusal is unlikely to pass soon
		}
		if joined != nil && (n.ctx.Err() != nil || !errors.Is(err, rpc.ErrUnreachable)) {
			joined <- err
			return
		}
		if lost.IsZero() && n.ctx.Err() == nil {
			if lost = time.Now(); joined != nil {
				n.log.Info("waiting for the coordinator", "reason", err)
			} else {
				n.log.Warn("lost the coordinator; running programs go on", "reason", reason(err))
			}
		}
		// An election cuts the pause short.
		if _ = rpc.Sleep(ctx, pause); n.ctx.Err() != nil && joined == nil {
			return
		}
		next = n.candidate(tries, time.Since(lost))
	}
}

// candidate returns the next node to ask for the coordinator: Join and the others in turn.
func (n *Node) candidate(try int, alone time.Duration) string {
	members, _ := n.roster.get()
	others := slices.DeleteFunc(slices.Clone(members), at(n.self.Address))
	switch {
	case n.config.Join == "" && (alone > n.config.Timeout || len(others) == 0):
		return n.self.Address
	case len(others) == 0:
		return n.seed(try + 1)
	case try%2 == 0 && n.config.Join != "":
		return n.seed(try / 2)
	}
	return others[try/2%len(others)].Address
}

// coordinate lists the members until ctx ends.
func (n *Node) coordinate(ctx context.Context, lost string, settled func(string)) {
	if !n.roster.leads() {
		n.roster.lead(n.member(), lost)
	}
	settled(n.self.Address)
	if rpc.Sleep(ctx, n.config.Timeout/2) == nil {
		n.roster.dismiss()
	}
	<-ctx.Done()
}

// register stays registered with the node at address until that fails or ctx ends. If that
// node is not the coordinator, it returns the one that is.
func (n *Node) register(ctx context.Context, address string, settled func(string)) (redirect string, _ error) {
	call, err := n.client.Open(ctx, address, rpc.RouteJoin, n.member())
	if err != nil {
		return "", err
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	defer call.Close()
	defer n.roster.mirror("", nil)
	for first := true; ; first = false {
		var roster rpc.Roster
		if err := call.Get(&roster); err != nil || roster.Redirect != "" {
			return roster.Redirect, err
		}
		if n.roster.mirror(address, roster.Members); first {
			call.SetTimeout(roster.Timeout)
			wg.Go(func() { n.onDrain(call.Context(), func() { _ = call.Put(true) }) })
			settled(address)
		}
	}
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

// onDrain calls tell if the node begins to drain before ctx ends.
func (n *Node) onDrain(ctx context.Context, tell func()) {
	select {
	case <-n.draining.Done():
		tell()
	case <-ctx.Done():
	}
}
