package resp

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

const (
	// A SCAN ends after so many keys or bytes, whatever its COUNT.
	scanKeys  = 10_000
	scanBytes = 1 << 20
	// keysBytes bounds the reply to KEYS, with keyCost for each key beside its bytes.
	keysBytes = 64 << 20
	keyCost   = 24
)

// A scope is the part of a collection that a command covers: all of it on the proxy port, and the
// node's own slots on the cluster port.
type scope struct {
	conn       *conn
	collection *proto.Collection
	spans      []proto.Span // in order
	keys       proto.Keys
}

// within calls f with the scope of the keys that begin with prefix, and again if a bulk load
// replaces the collection meanwhile.
func (c *conn) within(prefix []byte, f func(*scope) error) error {
	if len(prefix) > proto.MaxKey {
		prefix = prefix[:proto.MaxKey]
	}
	for {
		s := scope{conn: c, keys: proto.Prefix(prefix)}
		var err error
		if c.cluster {
			c.layout = layout{}
			if err = c.survey(); err == nil {
				s.collection, s.spans = c.layout.collection, c.layout.spans(c.layout.self)
			}
		} else if s.collection, err = c.server.Router.Collection(c.ctx, c.collection); err == nil {
			s.spans = []proto.Span{proto.Keys{}.Span(s.collection.Buckets)}
		}
		if err != nil {
			return err
		}
		if err = f(&s); !errors.Is(err, router.ErrReplaced) {
			return err
		}
	}
}

func (s *scope) all() proto.Span { return s.keys.Span(s.collection.Buckets) }

// pages gives f the pages of a span, in order, until it returns false. They are asked for by
// position, so shards may split and move meanwhile.
func (s *scope) pages(span proto.Span, shape proto.Shape, limit int, f func(count int64, keys [][]byte) bool) error {
	var keys [][]byte
	for _, own := range s.spans {
		q := proto.Query{Span: own.Intersect(span).Intersect(s.all()), Keys: s.keys, Shape: shape, Limit: limit}
		for !q.Empty() {
			page, err := s.conn.server.Router.Page(s.conn.ctx, s.collection, q, proto.FromLeader)
			if err != nil {
				return err
			}
			keys = keys[:0]
			for in, row := (proto.Reader{Data: page.Rows}), new(proto.Row); in.More(); {
				row.Read(&in)
				keys = append(keys, row.Key)
			}
			if q.Start = page.End; page.More {
				q.Start = s.collection.Position(keys[len(keys)-1]).Next()
			}
			if !f(page.Count, keys) {
				return nil
			}
		}
	}
	return nil
}

// walk gives f the keys of a span, in order, until it returns false. It fetches limit at a time.
func (s *scope) walk(span proto.Span, limit int, f func(key []byte) bool) error {
	return s.pages(span, proto.KeysOnly, limit, func(_ int64, keys [][]byte) bool {
		return !slices.ContainsFunc(keys, func(key []byte) bool { return !f(key) })
	})
}

// A cursor names the last key that a SCAN saw, by its bucket and 49 bits of its hash. The node
// remembers the key. Another node looks for it in the bucket, and if it is gone starts that
// bucket again, which may repeat keys but skips none.
type cursor uint64

func cursorAt(bucket int, key []byte) cursor {
	return cursor(max(xxhash.Sum64(key)>>15, 1)*proto.Slots + uint64(bucket))
}

// cursors holds the keys of the latest cursors.
type cursors struct {
	mu           sync.Mutex
	recent, past map[cursor][]byte
}

func (m *cursors) put(c cursor, key []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recent == nil || len(m.recent) == 1024 {
		m.recent, m.past = map[cursor][]byte{}, m.recent
	}
	m.recent[c] = bytes.Clone(key)
}

func (m *cursors) get(c cursor) (key []byte, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key, ok = m.recent[c]; !ok {
		key, ok = m.past[c]
	}
	return key, ok
}

// resume returns the position at which a scan goes on.
func (s *scope) resume(c cursor) (proto.Position, error) {
	bucket := int(c % proto.Slots)
	if key, ok := s.conn.server.cursors.get(c); ok {
		return proto.At(bucket, key).Next(), nil
	}
	whole := proto.Keys{}.In(bucket)
	from := whole.Start
	if c < proto.Slots {
		return from, nil
	}
	err := s.walk(whole, 0, func(key []byte) bool {
		if cursorAt(bucket, key) != c {
			return true
		}
		from = proto.At(bucket, key).Next()
		return false
	})
	return from, err
}

func checkPattern(pattern []byte) error {
	if len(pattern) > 2*proto.MaxKey {
		return fmt.Errorf("%w: a pattern of %d bytes is over the limit of 16 KiB", proto.ErrTooLarge, len(pattern))
	}
	return nil
}

func scan(c *conn, args [][]byte) error {
	at, err := strconv.ParseUint(string(args[1]), 10, 64)
	if err != nil {
		return refusal("ERR invalid cursor")
	}
	pattern, count, strings := []byte("*"), int64(10), true
	for rest := args[2:]; len(rest) > 0; rest = rest[2:] {
		var ok bool
		switch {
		case len(rest) < 2:
			return errSyntax
		case is(rest[0], "match"):
			pattern = rest[1]
		case is(rest[0], "type"):
			strings = is(rest[1], "string")
		case !is(rest[0], "count"):
			return errSyntax
		default:
			if count, ok = parseInt(rest[1]); !ok {
				return errInteger
			} else if count < 1 {
				return errSyntax
			}
		}
	}
	if err := checkPattern(pattern); err != nil {
		return err
	}
	var found [][]byte
	var next cursor
	err = c.within(stem(pattern), func(s *scope) error {
		from, err := s.resume(cursor(at))
		if found = nil; err != nil || !strings {
			return err
		}
		left, size := int(min(count, scanKeys)), 0
		return s.walk(proto.Span{Start: from, End: s.all().End}, left, func(key []byte) bool {
			if match(pattern, key) {
				found = append(found, key)
			}
			if left, size = left-1, size+len(key); left == 0 || size >= scanBytes {
				next = cursorAt(proto.Bucket(key, s.collection.Buckets), key)
				c.server.cursors.put(next, key)
			}
			return next == 0
		})
	})
	if err == nil {
		c.out.array(2)
		c.out.strings(strconv.FormatUint(uint64(next), 10))
		c.out.bulks(found)
	}
	return err
}

func keys(c *conn, args [][]byte) error {
	if err := checkPattern(args[1]); err != nil {
		return err
	}
	return c.within(stem(args[1]), func(s *scope) error {
		var found [][]byte
		size := 0
		err := s.walk(s.all(), 0, func(key []byte) bool {
			if match(args[1], key) {
				found, size = append(found, bytes.Clone(key)), size+len(key)+keyCost
			}
			return size <= keysBytes
		})
		if size > keysBytes {
			return fmt.Errorf("%w: the keys are over the limit of %d MiB for one reply; use SCAN", proto.ErrTooLarge, keysBytes>>20)
		} else if err == nil {
			c.out.bulks(found)
		}
		return err
	})
}

func dbSize(c *conn, _ [][]byte) error {
	return c.within(nil, func(s *scope) error {
		var total int64
		err := s.pages(s.all(), proto.CountOnly, 0, func(count int64, _ [][]byte) bool {
			total += count
			return true
		})
		if err == nil {
			c.out.int(total)
		}
		return err
	})
}

// randomKey picks among the first keys after a random place.
func randomKey(c *conn, _ [][]byte) error {
	return c.within(nil, func(s *scope) error {
		from := proto.At(rand.N(s.collection.Buckets), nil)
		if !s.collection.Hashed() {
			from = s.collection.Shards[rand.N(len(s.collection.Shards))].Start
		}
		var picked [][]byte
		for _, span := range []proto.Span{{Start: from, End: s.all().End}, s.all()} {
			if err := s.pages(span, proto.KeysOnly, 128, func(_ int64, keys [][]byte) bool {
				picked = keys
				return len(keys) == 0
			}); err != nil {
				return err
			}
			if len(picked) > 0 {
				c.out.bulk(picked[rand.N(len(picked))])
				return nil
			}
		}
		c.out.null()
		return nil
	})
}

// flushDB deletes the keys page by page, so the collection keeps its shards and its settings.
func flushDB(c *conn, args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "sync") && !is(args[1], "async") {
		return errSyntax
	}
	begun := false
	err := c.within(nil, func(s *scope) (failed error) {
		err := s.pages(s.all(), proto.KeysOnly, 0, func(_ int64, keys [][]byte) bool {
			ops := make([]proto.Op, len(keys))
			for i, key := range keys {
				ops[i], begun = proto.Op{Verb: proto.Delete, Key: key}, true
			}
			_, failed = c.do(router.ByShard, ops...)
			return failed == nil
		})
		return errors.Join(err, failed)
	})
	if err == nil {
		c.out.ok()
	} else if begun {
		err = partly(err)
	}
	return err
}

// flushAll does not empty collections that the client may never have heard of.
func flushAll(c *conn, args [][]byte) error {
	if !c.cluster {
		m, err := c.server.Router.Order(c.ctx, proto.Order{})
		if err != nil {
			return err
		}
		for _, other := range m.Collections {
			if other.Name != c.collection && !other.Hidden {
				return refusef("ERR FLUSHALL is refused while there are other collections, such as %s: use FLUSHDB in each", other.Name)
			}
		}
	}
	return flushDB(c, args)
}
