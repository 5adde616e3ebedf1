package graph

import (
	"iter"
	"sync"

	"github.com/brasa-engine/brasa"
)

// maxUnsent bounds the messages that a task holds for all lanes together.
const maxUnsent = 64 * pageSize

// A packet is messages of one lane, each with the position of its run.
type packet[M any] struct {
	from, to  int
	positions []uint32
	messages  []M
}

func packetAddress[V, M, A any](s state[V, M, A]) int { return s.packet.to }

// post sends what vertices have in their outboxes along their routes.
func post[K, V, E, M, A any](t *brasa.Task, states iter.Seq[[]state[V, M, A]], pages *brasa.Indexed[page[K, E]], emit func(state[V, M, A])) error {
	var lanes []packet[M]
	unsent, own := 0, owner[M]()
	flush := func(lane int) {
		if p := &lanes[lane]; len(p.positions) > 0 {
			p.from, p.to, unsent = t.Partition(), lane%t.Partitions(), unsent-len(p.positions)
			emit(state[V, M, A]{packet: *p})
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
		own(s.outbox)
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

// An inbox has the messages to a page of vertices: combined, or else in lists.
type inbox[M any] struct {
	combined *combined[M]
	lists    [][]M
}

type combined[M any] struct {
	messages [pageSize]M
	has      [pageSize]bool
}

// spareInboxes has empty ones, which outlive tasks. Those of another type are dropped.
var spareInboxes sync.Pool

func newCombined[M any]() *combined[M] {
	if c, ok := spareInboxes.Get().(*combined[M]); ok {
		return c
	}
	return new(combined[M])
}

func (b *inbox[M]) of(vertex int) []M {
	switch {
	case b.combined != nil && b.combined.has[vertex]:
		return b.combined.messages[vertex : vertex+1 : vertex+1]
	case b.lists != nil:
		return b.lists[vertex]
	}
	return nil
}

type carrier[K, V, E, M, A any] struct {
	along   func(M, E) (M, bool)
	combine func(M, M) M
}

// A crossing is a message of a packet on an edge of a page.
type crossing struct {
	target        uint32
	message, edge uint16
}

// deliver passes each message along its run, and emits the inboxes that got any, in order.
func (c carrier[K, V, E, M, A]) deliver(_ *brasa.Task, packets iter.Seq[[]state[V, M, A]], pages *brasa.Indexed[page[K, E]], emit func(state[V, M, A])) error {
	var d directory
	var inboxes []inbox[M]
	var crossings [pageSize]crossing
	var carried []M
	scratch := new(place[M])
	c.along = c.carrying()
	for row := range each(packets) {
		p := &row.packet
		if inboxes == nil {
			d = directoryOf(pages)
			inboxes = make([]inbox[M], d.Pages)
		}
		start, current := d.starts[p.from], -1
		var edges *page[K, E]
		for w := (walk{positions: p.positions, at: p.positions[0]}); w.message < len(p.messages); {
			at := start + int64(w.at)
			if number := d.firstEdges + int(at/pageSize); number != current {
				edges, current = pages.At(number), number
			}
			messages, crossed := p.messages, w.cross(edges.targets, uint32(at%pageSize), &crossings)
			if c.along != nil {
				carried, crossed = carry(c.along, carried[:0], messages, edges.values, crossed)
				messages = carried
			}
			if c.combine != nil {
				combine(c.combine, inboxes, messages, crossed, scratch)
			} else {
				list(inboxes, messages, crossed)
			}
		}
	}
	for number, box := range inboxes {
		if box.combined != nil || box.lists != nil {
			emit(state[V, M, A]{number: number, inbox: box})
		}
		if box.combined != nil {
			*box.combined = combined[M]{}
			spareInboxes.Put(box.combined)
		}
	}
	return nil
}

// A walk goes through the runs of a packet. at is a position in the run of a message.
type walk struct {
	positions []uint32
	message   int
	at        uint32
}

// cross lists the next edges, from the given one, as far as they are in its page. Runs are short
// and irregular, so it branches only where one does not follow the one before.
func (w *walk) cross(targets []uint32, edge uint32, crossings *[pageSize]crossing) []crossing {
	n, message, positions, first := 0, w.message, w.positions, w.at-edge
	for ; n < pageSize && edge < uint32(len(targets)); n++ {
		crossings[n] = crossing{targets[edge] &^ lastOfRun, uint16(message), uint16(edge)}
		ended := targets[edge] / lastOfRun
		if edge, message = edge+1, message+int(ended); message == len(positions) {
			n++
			break
		}
		if next := positions[message] - first; (next^edge)&-ended != 0 {
			edge = next
		}
	}
	w.message, w.at = message, first+edge
	return crossings[:n]
}

// carry appends to carried what messages become on their edges, and returns the crossings of those.
func carry[E, M any](along func(M, E) (M, bool), carried, messages []M, edges []E, crossings []crossing) ([]M, []crossing) {
	for _, x := range crossings {
		if m, takes := along(messages[x.message], edges[x.edge]); takes {
			crossings[len(carried)] = crossing{target: x.target, message: uint16(len(carried))}
			carried = append(carried, m)
		}
	}
	return carried, crossings[:len(carried)]
}

// list gives messages to the targets of their edges.
func list[M any](inboxes []inbox[M], messages []M, crossings []crossing) {
	for _, x := range crossings {
		box, vertex := &inboxes[x.target/pageSize], x.target%pageSize
		if box.lists == nil {
			box.lists = make([][]M, pageSize)
		}
		box.lists[vertex] = append(box.lists[vertex], messages[x.message])
	}
}

type place[M any] struct {
	message M
	has     bool
}

// combine is list with one message for each target. It first reads the targets' places into scratch, in a
// loop that is so plain that the processor waits for many of them at once.
func combine[M any](f func(M, M) M, inboxes []inbox[M], messages []M, crossings []crossing, scratch *place[M]) {
	for _, x := range crossings {
		if c := inboxes[x.target/pageSize].combined; c != nil {
			scratch.message, scratch.has = c.messages[x.target%pageSize], c.has[x.target%pageSize]
		}
	}
	for _, x := range crossings {
		box, vertex := &inboxes[x.target/pageSize], x.target%pageSize
		if c := box.combined; c != nil && c.has[vertex] {
			sum := &c.messages[vertex]
			*sum = f(*sum, messages[x.message])
			continue
		} else if c == nil {
			box.combined = newCombined[M]()
		}
		box.combined.messages[vertex], box.combined.has[vertex] = messages[x.message], true
	}
}

// carrying returns along, with the copies that let each edge own its message and its value. It is nil if
// there is nothing to do.
func (c carrier[K, V, E, M, A]) carrying() func(M, E) (M, bool) {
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
