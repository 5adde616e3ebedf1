package sched

import "iter"

// A line is a queue whose items can leave from anywhere in constant time. Each item holds
// its own link, so joining allocates nothing. The zero line is empty.
type line[T any] struct {
	first, last *link[T]
	len         int
}

// A link is an item's place in at most one line.
type link[T any] struct {
	prev, next *link[T]
	line       *line[T]
	item       *T
}

// front is nil if the line is empty.
func (q *line[T]) front() *T {
	if q.first == nil {
		return nil
	}
	return q.first.item
}

// push moves an item to the back, from wherever it was.
func (q *line[T]) push(l *link[T], item *T) {
	l.leave()
	*l = link[T]{prev: q.last, line: q, item: item}
	if q.last == nil {
		q.first = l
	} else {
		q.last.next = l
	}
	q.last = l
	q.len++
}

// keep puts an item in the line or takes it out. One that stays keeps its place.
func (q *line[T]) keep(l *link[T], item *T, in bool) {
	switch {
	case in && l.line != q:
		q.push(l, item)
	case !in && l.line == q:
		l.leave()
	}
}

// all visits the items from the front. The one that is visited may leave.
func (q *line[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for l := q.first; l != nil; {
			item := l.item
			if l = l.next; !yield(item) {
				return
			}
		}
	}
}

// find is the first item that ok accepts, or nil.
func (q *line[T]) find(ok func(*T) bool) *T {
	for item := range q.all() {
		if ok(item) {
			return item
		}
	}
	return nil
}

func (l *link[T]) leave() {
	q := l.line
	if q == nil {
		return
	}
	if l.prev == nil {
		q.first = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next == nil {
		q.last = l.prev
	} else {
		l.next.prev = l.prev
	}
	q.len--
	*l = link[T]{}
}

func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return first
}
