package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// A standing answers a Muster call.
type standing struct {
	// Member says that the node knows of a cluster.
	Member bool
	// ID is set while it has no data and waits to found or to join one. Claims says that it is about to found.
	ID     string
	Claims bool
}

// muster decides for a node without data whether it founds a cluster. It returns false as soon as
// a seed knows of one. To found, every seed must answer, none may know of a cluster, and as many as
// are expected must be without data. So a node that has lost its disk waits for the others, however
// long they are away.
//
// The node with the least ID founds. It claims that first and then asks again, so that of two
// nodes with different lists, at least one sees the other's claim.
func (d *Daemon) muster(ctx context.Context, n *node.Node) (found bool, _ error) {
	self := rand.Text()
	var claims atomic.Bool
	stop, err := n.Early(map[rpc.Route]rpc.Handler{
		rpc.RouteMuster: rpc.Handle(func(s *rpc.Stream, _ struct{}) error { return s.Put(standing{ID: self, Claims: claims.Load()}) }),
	})
	if err != nil {
		return false, err
	}
	defer stop()
	var said time.Time
	for {
		answers, failure := askAll[standing](ctx, n, rpc.RouteMuster, nil)
		empty, first, rival := map[string]bool{self: true}, true, false
		for _, a := range answers {
			if a.Member {
				return false, nil
			}
			if a.ID != "" && a.ID != self {
				empty[a.ID], first, rival = true, first && self < a.ID, rival || a.Claims
			}
		}
		if failure == nil && len(empty) < d.config.Expect {
			failure = fmt.Errorf("%d of %d nodes are there", len(empty), d.config.Expect)
		}
		if eligible := failure == nil && first; claims.Swap(eligible) && eligible && !rival {
			d.log.Info("founding a new cluster, since no node has data", "nodes", len(empty))
			return true, nil
		}
		if failure != nil && ctx.Err() == nil && time.Since(said) > 10*time.Second {
			said = time.Now()
			d.log.Info("this node has no data, and waits for a member or for all the expected nodes", "reason", failure)
		}
		if err := rpc.Sleep(ctx, 2*rpc.RetryInterval); err != nil {
			return false, err
		}
	}
}

// askAll makes one call to each seed, and returns the replies and the failures.
func askAll[Reply any](ctx context.Context, n *node.Node, route rpc.Route, request any) (replies []Reply, failure error) {
	client, err := rpc.NewClient(n.Token())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var wg sync.WaitGroup
	var mu sync.Mutex
	for _, address := range n.Seeds() {
		if address == n.Address() {
			continue
		}
		wg.Go(func() {
			reply, err := rpc.Ask[Reply](ctx, client, address, route, request)
			mu.Lock()
			defer mu.Unlock()
			if failure = errors.Join(failure, err); err == nil {
				replies = append(replies, reply)
			}
		})
	}
	wg.Wait()
	return replies, failure
}

// serveMuster answers for a node that has decided. One that was new knows of a cluster once it has joined.
func (d *Daemon) serveMuster(s *rpc.Stream, _ struct{}) error {
	member := d.knewCluster
	if !member && d.store != nil {
		_, m := d.store.View()
		member = m != nil
	}
	return s.Put(standing{Member: member})
}
