package graph

import (
	"iter"
	"maps"
	"slices"

	"github.com/brasa-engine/brasa"
)

// maxUnsent bounds the messages that a task holds for all lanes together.
const maxUnsent = 64 * pageSize

// A packet is messages of one lane, each with the position of its run.
type packet[M any] struct {
	from      int
	positions []uint32
	messages  []M
}

// post sends what vertices have in their outboxes along their routes.
func post[K, V, E, M, A any](t *brasa.Task, states iter.Seq[[]state[V, M, A]], pages *brasa.Indexed[page[K, E]], emit func(addressed[packet[M]])) error {
	var lanes []packet[M]
	unsent, clone := 0, brasa.Cloner[M]()
	flush := func(lane int) {
		if p := &lanes[lane]; len(p.positions) > 0 {
			p.from, unsent = t.Partition(), unsent-len(p.positions)
			emit(addressed[packet[M]]{Key: lane % t.Partitions(), Value: *p})
			p.positions, p.messages = p.positions[:0], p.messages[:0]
		}
	}
	flushAll := func() {
		for lane := range lanes {
			flush(lane)
		}
		clear(lanes)
	}
	for s := range each(states) {
		if len(s.outbox) == 0 {
			continue
		}
		for i := 0; clone != nil && i < len(s.outbox); i++ {
			s.outbox[i] = clone(s.outbox[i])
		}
		for _, r := range pages.At(s.number).routes {
			v := r.vertex % pageSize
			for _, m := range s.outbox[s.sent[v]:s.sent[v+1]] {
				if int(r.lane) >= len(lanes) {
					lanes = append(lanes, make([]packet[M], int(r.lane)+1-len(lanes))...)
				}
				p := &lanes[r.lane]
				p.positions, p.messages = append(p.positions, r.position), append(p.messages, m)
				if unsent++; len(p.positions) == pageSize {
					flush(int(r.lane))
				}
			}
		}
		if unsent > max(maxUnsent, 16*t.Partitions()) {
			flushAll()
		}
	}
	flushAll()
	return nil
}

// An inbox has the messages to a page of vertices: combined in slots, or else in lists.
type inbox[M any] struct {
	number int
	slots  []slot[M]
	lists  [][]M
}

type slot[M any] struct {
	message [1]M
	count   int // 0 or 1
}

func (b *inbox[M]) of(vertex int) []M {
	switch {
	case b.slots != nil:
		return b.slots[vertex].message[:b.slots[vertex].count]
	case b.lists != nil:
		return b.lists[vertex]
	}
	return nil
}

type carrier[K, E, M any] struct {
	along   func(M, E) (M, bool)
	combine func(M, M) M
}

// deliver passes each message along its run, and emits the inboxes that got any, in order.
func (c carrier[K, E, M]) deliver(_ *brasa.Task, packets iter.Seq[[]packet[M]], pages *brasa.Indexed[page[K, E]], emit func(inbox[M])) error {
	var d directory
	var slots [][]slot[M]
	lists := map[int][][]M{}
	var edges *page[K, E]
	along, combine := c.carrying(), c.combine
	for p := range each(packets) {
		if slots == nil {
			d = directoryOf(pages)
			slots = make([][]slot[M], d.Pages)
		}
		start, current := uint64(d.starts[p.from]), ^uint64(0)
		for i, position := range p.positions {
			for at, target := start+uint64(position), uint32(0); target < lastOfRun; at++ {
				if at/pageSize != current {
					current = at / pageSize
					edges = pages.At(d.firstEdges + int(current))
				}
				target = edges.targets[at%pageSize]
				m, number, vertex := p.messages[i], int(target&^lastOfRun/pageSize), target%pageSize
				if along != nil {
					var takes bool
					if m, takes = along(m, edges.values[at%pageSize]); !takes {
						continue
					}
				}
				if combine == nil {
					if lists[number] == nil {
						lists[number] = make([][]M, pageSize)
					}
					lists[number][vertex] = append(lists[number][vertex], m)
					continue
				}
				if slots[number] == nil {
					slots[number] = make([]slot[M], pageSize)
				}
				if s := &slots[number][vertex]; s.count == 0 {
					s.message[0], s.count = m, 1
				} else {
					s.message[0] = combine(s.message[0], m)
				}
			}
		}
	}
	for number, box := range slots {
		if box != nil {
			emit(inbox[M]{number: number, slots: box})
		}
	}
	for _, number := range slices.Sorted(maps.Keys(lists)) {
		emit(inbox[M]{number: number, lists: lists[number]})
	}
	return nil
}

// carrying returns along, with the copies that let each edge own its message and its value. It is nil if
// there is nothing to do.
func (c carrier[K, E, M]) carrying() func(M, E) (M, bool) {
	cloneMessage, cloneEdge := brasa.Cloner[M](), brasa.Cloner[E]()
	switch {
	case cloneMessage == nil && (c.along == nil || cloneEdge == nil):
		return c.along
	case c.along == nil:
		return func(m M, _ E) (M, bool) { return cloneMessage(m), true }
	}
	return func(m M, edge E) (M, bool) {
		m, takes := c.along(owned(cloneMessage, m), owned(cloneEdge, edge))
		return owned(cloneMessage, m), takes
	}
}
