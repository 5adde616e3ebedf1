package exec

import (
	"errors"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
)

// writer returns what adds a row to the cache's blocks.
func (c Cache[T]) writer(w *blockWriter, coder *codec.Coder[T]) func(T) {
	write := writeRows(w, coder)
	if !c.Indexed {
		return write
	}
	return func(v T) {
		write(v)
		w.flush()
	}
}

// A Shelf lends the rows of one partition by their position. It reads an indexed cache in place,
// and first copies any other partition, so that a row is always one block of a spool.
type Shelf[T any] struct {
	shelf
	coder *codec.Coder[T]
	row   []T
}

type shelf struct {
	task   *Task
	node   *plan.Node
	part   int
	spool  *spool.Spool
	copied bool
	reader *spool.Reader
	arena  arena
}

// NewShelf returns a Shelf that has read nothing yet. It must be closed.
func NewShelf[T any](t *Task, n *plan.Node, part int) *Shelf[T] {
	return &Shelf[T]{shelf: shelf{task: t, node: n, part: part}, coder: codec.New[T]()}
}

// Len is the number of rows.
func (s *Shelf[T]) Len() int {
	if s.reader == nil {
		c, _ := s.node.Op.(Cache[T])
		s.open(c.Indexed, func(w *blockWriter) { Each(s.task, s.node, s.part, Cache[T]{true}.writer(w, s.coder)) })
	}
	return s.reader.Len()
}

// At returns row i, which is less than Len. It is valid until the next call.
func (s *Shelf[T]) At(i int) *T {
	block := s.block(i)
	s.row = s.coder.Lend(s.row, s.arena.fit(block), block, 1)
	return &s.row[0]
}

func (s *shelf) open(indexed bool, write func(*blockWriter)) {
	t := s.task
	if x := t.executor; indexed {
		x.mu.Lock()
		if c := x.caches[s.node.ID]; c != nil {
			s.spool = c.parts[s.part]
		}
		x.mu.Unlock()
		if s.reader = s.spool.Open(); s.reader != nil {
			return
		}
	}
	at := t.At
	s.spool, s.copied = t.Spill.New(), true
	write(&blockWriter{env: &t.Env, send: s.spool.Append})
	t.Check(s.spool.Seal())
	s.reader, t.At = s.spool.Open(), at
}

func (s *shelf) block(i int) []byte {
	block, err := s.reader.Block(i)
	if errors.Is(err, spool.ErrDamaged) && !s.copied {
		s.spool.Drop()
		s.task.report.Missing = &sched.Output{Node: s.node, Index: s.part}
	}
	s.task.Check(err)
	s.task.Fed += int64(len(block))
	return block
}

// Close ends the life of the last row.
func (s *shelf) Close() {
	s.arena.Close()
	if s.reader.Close(); s.copied {
		s.spool.Drop()
	}
}
