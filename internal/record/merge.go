package record

// A merger reads sorted runs as one. Of equal records, the earlier run's comes first.
type merger struct {
	order Order
	slots Slots // if order.Rows is set, each run's head
	runs  []mergeRun
	heap  []head
	begun bool
}

type mergeRun struct {
	scanner Scanner
	record  Record
}

type head struct {
	rank uint64
	run  int
}

func (m *merger) open(runs []*Buffer) {
	if m.order.Rows != nil {
		m.slots = m.order.Rows.NewSlots(len(runs))
	}
	for i, run := range runs {
		m.runs = append(m.runs, mergeRun{scanner: run.Scan()})
		if h := (head{run: i}); m.advance(&h) {
			m.heap = append(m.heap, h)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
}

func (m *merger) advance(h *head) (ok bool) {
	run := &m.runs[h.run]
	switch run.record, ok = run.scanner.Next(); {
	case !ok:
	case m.slots != nil:
		m.slots.Load(h.run, run.record.Value)
	default:
		h.rank = m.order.By.Rank(run.record.Key)
	}
	return ok
}

func (m *merger) next() (Record, uint64, bool) {
	if m.begun && len(m.heap) > 0 {
		if !m.advance(&m.heap[0]) {
			last := len(m.heap) - 1
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	m.begun = true
	if len(m.heap) == 0 {
		return Record{}, 0, false
	}
	return m.runs[m.heap[0].run].record, m.heap[0].rank, true
}

func (m *merger) sink(i int) {
	heap := m.heap
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && m.less(heap[child+1], heap[child]) {
			child++
		}
		if !m.less(heap[child], heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}

func (m *merger) less(a, b head) bool {
	if a.rank != b.rank {
		return a.rank < b.rank
	}
	return m.breakTie(a.run, b.run)
}

func (m *merger) breakTie(a, b int) bool {
	var c int
	if m.slots != nil {
		c = m.slots.Compare(a, b)
	} else {
		c = m.order.By.Compare(m.runs[a].record.Key, m.runs[b].record.Key)
	}
	return c < 0 || c == 0 && a < b
}

func (m *merger) close() {
	for i := range m.runs {
		m.runs[i].scanner.Close()
	}
}
