package daemon

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// copiesLast is how long one round of asking serves all viewers.
const copiesLast = 400 * time.Millisecond

// copies say which node knows most of each program.
type copies struct {
	mu     sync.Mutex
	latest map[string]programCopy // by ID; replaced, never changed
	asked  time.Time
}

type programCopy struct {
	history.Program
	address string // empty for this node
}

// remember takes a driver's History frame.
func (d *Daemon) remember(data []byte) {
	var run history.Run
	if err := json.Unmarshal(data, &run); err != nil {
		d.log.Warn("cannot read a program's history", "error", err)
		return
	}
	d.archive.Merge(&run)
}

func (d *Daemon) historyRoutes() map[rpc.Route]rpc.Handler {
	return map[rpc.Route]rpc.Handler{
		rpc.RoutePrograms: rpc.Handle(func(s *rpc.Stream, _ struct{}) error { return s.Put(d.archive.Programs()) }),
		rpc.RouteHistory:  rpc.Handle(func(s *rpc.Stream, q history.Query) error { return s.Put(d.archive.Run(q)) }),
		rpc.RouteBequeath: rpc.Handle(func(s *rpc.Stream, run history.Run) error {
			d.archive.Merge(&run)
			return s.Put(true)
		}),
	}
}

// bequeath gives the programs that have ended to a node that stays, as far as a moment allows.
func (s *site) bequeath(ctx context.Context) {
	members := s.node.Roster()
	heir := slices.IndexFunc(members, func(m rpc.Member) bool { return !m.Draining && m.Address != s.node.Address() })
	if heir < 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askWait)
	defer cancel()
	for _, p := range s.archive.Programs() {
		if run := s.archive.Run(history.Query{ID: p.ID, Job: history.AllJobs}); run != nil && run.State != history.Running {
			if _, err := rpc.Ask[bool](ctx, s.client, members[heir].Address, rpc.RouteBequeath, run); err != nil {
				return
			}
		}
	}
}

func (s *site) latest(ctx context.Context) map[string]programCopy {
	c := &s.copies
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.asked) < copiesLast {
		return c.latest
	}
	lists := askEach[[]history.Program](context.WithoutCancel(ctx), s.client, s.node.Others(), rpc.RoutePrograms)
	lists[""] = s.archive.Programs()
	c.latest, c.asked = map[string]programCopy{}, time.Now()
	for address, list := range lists {
		for _, p := range list {
			if best := c.latest[p.ID]; p.Rev > best.Rev || p.Rev == best.Rev && address == "" {
				c.latest[p.ID] = programCopy{p, address}
			}
		}
	}
	return c.latest
}

// Programs implements web.History.
func (s *site) Programs(ctx context.Context) (list []history.Program) {
	for _, p := range s.latest(ctx) {
		list = append(list, p.Program)
	}
	return list
}

// Run implements web.History.
func (s *site) Run(ctx context.Context, q history.Query) *history.Run {
	if address := s.latest(ctx)[q.ID].address; address != "" {
		if run, err := rpc.Ask[*history.Run](ctx, s.client, address, rpc.RouteHistory, q); err == nil && run != nil {
			return run
		}
	}
	return s.archive.Run(q)
}
