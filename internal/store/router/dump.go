package router

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A DumpRequest asks a node for all pages of a query, from one snapshot of its shard. Each comes
// as a frame.
type DumpRequest struct {
	Hello
	Collection proto.CollectionID
	Query      proto.Query
}

// Dump calls each with the rows in span that are among keys, by position. A row is valid for as
// long as the caller keeps it. The rows of a shard come from one snapshot, which holds every
// write acknowledged before, unless its node fails: another then goes on from the last row.
// A voter for which near holds is asked first. Dump returns the addresses that served.
func (r *Router) Dump(ctx context.Context, c *proto.Collection, span proto.Span, keys proto.Keys,
	near func(address string) bool, each func(proto.Row) error,
) (served []string, _ error) {
	d := dump{router: r, id: c.ID, each: each, query: proto.Query{Span: span, Keys: keys, Limit: 16 * pageRows, Bytes: pageBytes / 4}}
	giveUp := time.Now().Add(r.config.Patience)
	for !d.query.Empty() {
		m, err := r.Await(ctx, "the map of "+c.Name, func(m *proto.Map) bool { return m.NextCollection > c.ID })
		if err != nil {
			return served, err
		}
		current := m.Collection(c.ID)
		if current == nil {
			return served, fmt.Errorf("%s: %w", c.Name, ErrReplaced)
		}
		shard, before := &current.Shards[current.Find(d.query.Start)], d.query.Start
		for _, node := range nearFirst(m, shard, near) {
			if err := d.from(ctx, Hello{m.Cluster, node.ID}, node.Address, c); d.failed != nil {
				return served, d.failed
			} else if errors.Is(err, rpc.ErrToken) || ctx.Err() != nil {
				return served, errors.Join(err, context.Cause(ctx))
			}
			if !slices.Equal(before, d.query.Start) {
				served, giveUp = append(served, node.Address), time.Now().Add(r.config.Patience)
				break
			}
		}
		if slices.Equal(before, d.query.Start) {
			if time.Now().After(giveUp) {
				return served, r.explain(m, &errand{shard: shard})
			}
			_ = rpc.Sleep(ctx, pollInterval)
			r.refreshBriefly(ctx)
		}
	}
	return served, nil
}

func nearFirst(m *proto.Map, s *proto.Shard, near func(string) bool) (nodes []*proto.Node) {
	for _, i := range rand.Perm(len(s.Voters)) {
		switch node := m.Node(s.Voters[i].Node()); {
		case node == nil:
		case near != nil && near(node.Address):
			nodes = slices.Insert(nodes, 0, node)
		default:
			nodes = append(nodes, node)
		}
	}
	return nodes
}

type dump struct {
	router *Router
	id     proto.CollectionID
	query  proto.Query // what is left
	each   func(proto.Row) error
	failed error // of each
}

// from reads what one node gives, and moves the query's start past it.
func (d *dump) from(ctx context.Context, hello Hello, address string, c *proto.Collection) error {
	stream, err := d.router.client.Open(ctx, address, rpc.RouteDump, DumpRequest{hello, d.id, d.query})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		var page proto.Page
		in := proto.Reader{Data: frame.Data}
		if page.Read(&in); in.Err() != nil {
			return in.Err()
		}
		var row proto.Row
		for rows := (proto.Reader{Data: page.Rows}); rows.More(); {
			if row.Read(&rows); !rows.More() {
				d.query.Start = c.Position(row.Key).Next()
			}
			if d.failed = d.each(row); d.failed != nil {
				return nil
			}
		}
		if !page.More {
			d.query.Start = page.End
			return nil
		}
	}
}
