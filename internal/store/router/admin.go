package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const pollInterval = 20 * time.Millisecond

// Order has the directory's leader carry out an order, and returns the map after it.
func (r *Router) Order(ctx context.Context, order proto.Order) (*proto.Map, error) {
	m, err := r.Map(ctx)
	if err != nil {
		return nil, err
	}
	giveUp := time.Now().Add(r.config.Patience)
	var address string
	if leader := m.Node(m.Directory.Leader); leader != nil {
		address = leader.Address
	}
	for try, wait := 0, 2*firstWait; time.Now().Before(giveUp); try++ {
		asking, cancel := context.WithTimeout(ctx, wait)
		outcome, err := rpc.Ask[proto.Outcome](asking, r.client, cmp.Or(address, r.addresses()[0]), rpc.RouteOrder, order)
		cancel()
		switch {
		case errors.Is(err, rpc.ErrToken) || errors.Is(err, rpc.ErrVersion):
			return nil, err
		case r.ctx.Err() != nil && err != nil:
			return nil, errClosed
		case errors.Is(err, context.DeadlineExceeded):
			wait *= 2
		case err != nil: // every node of the map may have another address by now
			r.refreshBriefly(ctx)
		case outcome.Map != nil:
			return outcome.Map, r.adopt(outcome.Map)
		case outcome.Err() != nil:
			return nil, outcome.Err()
		}
		if address = outcome.Leader; address == "" || try%3 == 2 {
			if err := rpc.Sleep(ctx, pollInterval); err != nil {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("%w: the directory has had no leader with a majority for %v; see brasa kv status",
		proto.ErrUnavailable, r.config.Patience)
}

// Await returns the first map of which ready holds. It gives up as calls do, naming what.
func (r *Router) Await(ctx context.Context, what string, ready func(*proto.Map) bool) (*proto.Map, error) {
	m, err := r.Map(ctx)
	for giveUp := time.Now().Add(r.config.Patience); m == nil || !ready(m); m, err = r.Refresh(ctx) {
		if time.Now().After(giveUp) {
			return nil, cmp.Or(err, fmt.Errorf("%w: waited %v for %s", proto.ErrUnavailable, r.config.Patience, what))
		}
		if err := rpc.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Current returns the collection of that name, as the directory has it now.
func (r *Router) Current(ctx context.Context, name string) (*proto.Collection, error) {
	m, err := r.Order(ctx, proto.Order{})
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", name, err)
	}
	if c := m.Named(name); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%w: %.140q", proto.ErrNoCollection, name)
}

// Create makes a collection.
func (r *Router) Create(ctx context.Context, spec proto.Spec) (*proto.Collection, error) {
	return r.create(ctx, spec, false)
}

func (r *Router) create(ctx context.Context, spec proto.Spec, hidden bool) (*proto.Collection, error) {
	order := proto.Order{Create: &spec, Hidden: hidden, Creation: rand.Text()}
	m, err := r.Order(ctx, order)
	if err != nil {
		return nil, err
	}
	return m.Collections[slices.IndexFunc(m.Collections, func(c *proto.Collection) bool { return c.Creation == order.Creation })], nil
}

// Drop removes a collection. Once it returns, no client can read or write it.
func (r *Router) Drop(ctx context.Context, name string) error {
	c, err := r.Current(ctx, name)
	if err != nil {
		return err
	}
	if _, err := r.Order(ctx, proto.Order{Drop: c.ID}); err != nil {
		return err
	}
	_, err = r.Await(ctx, name+" to be dropped", func(m *proto.Map) bool { return m.Collection(c.ID) == nil })
	return err
}

// Reports surveys all nodes of m at once. One that does not answer within wait has no report.
func (r *Router) Reports(ctx context.Context, m *proto.Map, survey proto.Survey, wait time.Duration) map[proto.NodeID]*proto.Report {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	reports := map[proto.NodeID]*proto.Report{}
	for _, node := range m.Nodes {
		wg.Go(func() {
			if report, err := r.Report(ctx, node.Contact, survey); err == nil {
				mu.Lock()
				defer mu.Unlock()
				reports[node.ID] = report
			}
		})
	}
	wg.Wait()
	return reports
}

// Report surveys one node.
func (r *Router) Report(ctx context.Context, node proto.Contact, survey proto.Survey) (*proto.Report, error) {
	survey.Node = node.UID
	return rpc.Ask[*proto.Report](ctx, r.client, node.Address, rpc.RouteReport, survey)
}

// A MapRequest asks for a node's map.
type MapRequest struct{ FromNode bool }

// ServeMap answers a Map call on a node that holds no replicas, with another node's map.
func (r *Router) ServeMap(stream *rpc.Stream, request MapRequest) error {
	if request.FromNode { // two such nodes would wait for each other
		return fmt.Errorf("%w: the node holds no part of the store", rpc.ErrUnreachable)
	}
	m, err := r.Refresh(stream.Context())
	if err != nil {
		return fmt.Errorf("%w: %s", rpc.ErrUnreachable, err.Error())
	}
	return stream.Put(m)
}
