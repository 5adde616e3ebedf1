package router

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	pageRows  = 4096
	pageBytes = 1 << 20
	// mergeBytes bounds the pages that an ordered scan holds, unless rows are very large.
	mergeBytes = 16 << 20
)

// ErrReplaced ends a scan whose collection was dropped or replaced under it.
var ErrReplaced = errors.New("the collection was dropped or replaced during the scan")

// Page returns the first rows of a query, from the shard of c that holds its Start. Its Limit
// and Bytes default to a few thousand rows and a megabyte.
func (r *Router) Page(ctx context.Context, c *proto.Collection, q proto.Query, freshness proto.Freshness) (proto.Page, error) {
	pages, err := r.pages(ctx, c, []proto.Query{q}, freshness)
	if err != nil {
		return proto.Page{}, err
	}
	return pages[0], nil
}

// pages is Page for several queries at once.
func (r *Router) pages(ctx context.Context, c *proto.Collection, queries []proto.Query, freshness proto.Freshness) ([]proto.Page, error) {
	errands := make([]errand, len(queries))
	for i, q := range queries {
		if q.Limit <= 0 {
			q.Limit = pageRows
		}
		if q.Bytes <= 0 {
			q.Bytes = pageBytes
		}
		errands[i].shard = &c.Shards[c.Find(q.Start)]
		errands[i].call.Request = proto.Request{Kind: proto.Scan, Freshness: freshness, Collection: c.ID, At: q.Start, Body: q.Append(nil)}
	}
	r.deliver(ctx, c, errands)
	pages := make([]proto.Page, len(queries))
	for i := range errands {
		if err := errands[i].err; errors.Is(err, errReplaced) {
			return nil, fmt.Errorf("%s: %w", c.Name, ErrReplaced)
		} else if err != nil {
			return nil, err
		}
		in := proto.Reader{Data: errands[i].reply.Body}
		if pages[i].Read(&in); in.Err() != nil {
			return nil, in.Err()
		}
	}
	return pages, nil
}

// Spans returns, for each shard of c that can hold some of the keys, the part that can.
func Spans(c *proto.Collection, keys proto.Keys) (spans []proto.Span) {
	all := keys.Span(c.Buckets)
	for _, s := range c.Shards {
		span := s.Intersect(all)
		if span.Empty() {
			continue
		}
		// Of a salted collection, the shard may lie between the keys of two buckets.
		for b := span.Start.Bucket(); b <= span.End.Bucket(); b++ {
			if !span.Intersect(keys.In(b)).Empty() {
				spans = append(spans, span)
				break
			}
		}
	}
	return spans
}

// withCurrent calls read with the named collection, and again if it reports that nothing has
// come of it because that one was replaced.
func (r *Router) withCurrent(ctx context.Context, name string, read func(*proto.Collection) (begun bool, _ error)) error {
	for {
		c, err := r.Collection(ctx, name)
		if err != nil {
			return err
		}
		if begun, err := read(c); begun || !errors.Is(err, ErrReplaced) {
			return err
		}
	}
}

// Count returns the number of a collection's rows among the keys. It reads them all.
func (r *Router) Count(ctx context.Context, collection string, keys proto.Keys) (count int64, err error) {
	err = r.withCurrent(ctx, collection, func(c *proto.Collection) (bool, error) {
		count = 0
		var queries []proto.Query
		for _, span := range Spans(c, keys) {
			queries = append(queries, proto.Query{Span: span, Keys: keys, Shape: proto.CountOnly})
		}
		for len(queries) > 0 {
			n := min(len(queries), 8)
			pages, err := r.pages(ctx, c, queries[:n], proto.FromLeader)
			if err != nil {
				return false, err
			}
			for i, page := range pages {
				count += page.Count
				if queries[i].Start = page.End; !queries[i].Empty() {
					queries = append(queries, queries[i])
				}
			}
			queries = queries[n:]
		}
		return true, nil
	})
	return count, err
}

// ScanOptions describe an ordered scan.
type ScanOptions struct {
	Keys      proto.Keys
	KeysOnly  bool
	Limit     int // 0 is none
	Freshness proto.Freshness
}

// Scan yields rows in the order of their keys, and ends after an error. The rows are the
// caller's. Each page is read at one instant. A key that exists throughout comes exactly once,
// whatever moves or splits meanwhile, because pages are asked for by key and not by shard.
func (r *Router) Scan(ctx context.Context, collection string, options ScanOptions) iter.Seq2[proto.Row, error] {
	return func(yield func(proto.Row, error) bool) {
		err := r.withCurrent(ctx, collection, func(c *proto.Collection) (bool, error) {
			m := merge{router: r, collection: c, options: options}
			err := m.run(ctx, func(row proto.Row) bool { return yield(row, nil) })
			return m.yielded > 0, err
		})
		if err != nil {
			yield(proto.Row{}, err)
		}
	}
}

// A cursor is the rest of the rows of one span.
type cursor struct {
	query proto.Query
	row   proto.Row
	rest  proto.Reader
	more  bool
}

// A merge is a heap of cursors, by their next rows.
type merge struct {
	router     *Router
	collection *proto.Collection
	options    ScanOptions
	cursors    []*cursor
	yielded    int
}

func (m *merge) Len() int { return len(m.cursors) }
func (m *merge) Less(i, j int) bool {
	return bytes.Compare(m.cursors[i].row.Key, m.cursors[j].row.Key) < 0
}
func (m *merge) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merge) Push(c any)    { m.cursors = append(m.cursors, c.(*cursor)) }
func (m *merge) Pop() any {
	last := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return last
}

func (m *merge) run(ctx context.Context, yield func(proto.Row) bool) error {
	var queries []proto.Query
	for _, span := range Spans(m.collection, m.options.Keys) {
		q := proto.Query{Span: span, Keys: m.options.Keys, ByKey: true, Limit: 64}
		if m.options.KeysOnly {
			q.Shape = proto.KeysOnly
		}
		queries = append(queries, q)
	}
	for len(queries) > 0 {
		n := len(queries)
		if m.collection.Buckets == 1 { // its shards are in order, and later ones may not be needed
			n = 1
		}
		if err := m.open(ctx, queries[:n:n]); err != nil {
			return err
		}
		queries = queries[n:]
		for m.Len() > 0 {
			c := m.cursors[0]
			if m.yielded++; !yield(c.row) || m.yielded == m.options.Limit {
				return nil
			}
			if c.rest.More() {
				c.row.Read(&c.rest)
				heap.Fix(m, 0)
				continue
			}
			if heap.Pop(m); c.more {
				c.query.Limit = min(8*c.query.Limit, pageRows)
				if err := m.open(ctx, []proto.Query{c.query}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// open adds a cursor for each query that has rows. A shard that has split answers for a part of
// the span, and the rest becomes a query of its own.
func (m *merge) open(ctx context.Context, queries []proto.Query) error {
	for len(queries) > 0 {
		for i := range queries {
			queries[i].Bytes = min(mergeBytes/(len(queries)+m.Len()), pageBytes)
			if m.options.Limit > 0 {
				queries[i].Limit = min(queries[i].Limit, m.options.Limit-m.yielded)
			}
		}
		pages, err := m.router.pages(ctx, m.collection, queries, m.options.Freshness)
		if err != nil {
			return err
		}
		var rest []proto.Query
		for i, page := range pages {
			c := &cursor{query: queries[i], rest: proto.Reader{Data: page.Rows}, more: page.More}
			if queries[i].Start = page.End; !queries[i].Empty() {
				rest = append(rest, queries[i])
			}
			if !c.rest.More() {
				continue
			}
			// The caller may change the rows, so the last key is copied now.
			var last proto.Row
			for in := c.rest; in.More(); {
				last.Read(&in)
			}
			c.query.End, c.query.Keys.From = page.End, append(bytes.Clone(last.Key), 0)
			c.row.Read(&c.rest)
			heap.Push(m, c)
		}
		queries = rest
	}
	return nil
}
