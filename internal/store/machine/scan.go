package machine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A Scanner gives the pages of a query, from one snapshot of a shard's rows.
type Scanner struct {
	rows   *pebble.Iterator
	query  proto.Query
	now    int64
	key    []byte // scratch
	prefix int
	err    error // the iterator's, which a seek would clear

	// By position, the iterator stands on the next row. By key, each bucket that has rows left
	// has the position of the next in heads, the least key last.
	begun bool
	heads []proto.Position
}

// NewScanner starts on the part of a query that a shard holds.
func NewScanner(db *pebble.DB, shard *proto.Descriptor, q proto.Query, now int64) (*Scanner, error) {
	q.Span = q.Intersect(shard.Span)
	if q.Empty() {
		q.Start = q.End
	}
	q.ByKey = q.ByKey && shard.Buckets > 1
	rows, err := Rows(db, shard.Collection, q.Span)
	s := &Scanner{rows: rows, query: q, now: now, key: appendPrefix(nil, shard.Collection)}
	s.prefix = len(s.key)
	return s, err
}

// Close releases the snapshot.
func (s *Scanner) Close() error { return s.rows.Close() }

func (s *Scanner) position() proto.Position { return s.rows.Key()[s.prefix:] }

func (s *Scanner) seek(bucket int, key []byte) bool {
	s.key, s.err = proto.AppendPosition(s.key[:s.prefix], bucket, key), cmp.Or(s.err, s.rows.Error())
	return s.rows.SeekGE(s.key)
}

// settle moves the iterator on to a row that is among the keys and has not expired.
func (s *Scanner) settle(valid bool) bool {
	for keys := s.query.Keys; valid; {
		switch p := s.position(); {
		case bytes.Compare(p.Key(), keys.From) < 0:
			valid = s.seek(p.Bucket(), keys.From)
		case len(keys.To) > 0 && bytes.Compare(p.Key(), keys.To) >= 0:
			valid = s.seek(p.Bucket()+1, keys.From)
		case decodeCell(s.rows.Value()).expired(s.now):
			valid = s.rows.Next()
		default:
			return true
		}
	}
	return false
}

// Next returns the next page. It has at least one row, if any is left.
func (s *Scanner) Next() (proto.Page, error) {
	page := proto.Page{End: s.query.End}
	if !s.begun {
		s.begin()
	}
	for s.more() && (page.Count == 0 || s.query.Shape == proto.CountOnly ||
		page.Count < int64(s.query.Limit) && len(page.Rows) < s.query.Bytes) {
		if s.query.ByKey {
			s.takeLeast(&page)
		} else {
			s.add(&page)
			s.settle(s.rows.Next())
		}
	}
	page.More = s.more()
	return page, cmp.Or(s.err, s.rows.Error())
}

func (s *Scanner) more() bool {
	if s.query.ByKey {
		return len(s.heads) > 0
	}
	return s.rows.Valid()
}

func (s *Scanner) add(page *proto.Page) {
	page.Count++
	if s.query.Shape == proto.CountOnly {
		return
	}
	c := decodeCell(s.rows.Value())
	row := proto.Row{Key: s.position().Key(), Expires: c.expires}
	if s.query.Shape == proto.WholeRows {
		row.Value = c.value
	}
	page.Rows = row.Append(page.Rows)
}

func laterKey(a, b proto.Position) int { return bytes.Compare(b.Key(), a.Key()) }

func (s *Scanner) begin() {
	s.begun = true
	for valid := s.settle(s.rows.First()); valid && s.query.ByKey; {
		s.heads = append(s.heads, slices.Clone(s.position()))
		valid = s.settle(s.seek(s.position().Bucket()+1, s.query.Keys.From))
	}
	slices.SortFunc(s.heads, laterKey)
}

func (s *Scanner) takeLeast(page *proto.Page) {
	least := s.heads[len(s.heads)-1]
	s.heads = s.heads[:len(s.heads)-1]
	if !s.rows.Valid() || !bytes.Equal(s.position(), least) {
		if !s.seek(least.Bucket(), least.Key()) {
			return // with an error
		}
	}
	s.add(page)
	if s.settle(s.rows.Next()) && s.position().Bucket() == least.Bucket() {
		next := append(least[:0], s.position()...)
		i, _ := slices.BinarySearchFunc(s.heads, next, laterKey)
		s.heads = slices.Insert(s.heads, i, next)
	}
}
