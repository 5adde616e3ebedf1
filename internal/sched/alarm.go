package sched

import (
	"container/heap"
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// An alarm is when a stage needs a review even if nothing happens to it.
type alarm struct {
	at    time.Duration
	index int // in alarms, from 1; 0 if it is not set
}

// alarms is a heap of stages, the earliest alarm first.
type alarms []*stage

func (a *alarms) set(st *stage, at time.Duration) {
	st.alarm.at = at
	switch set := st.alarm.index > 0; {
	case set && at == never:
		heap.Remove(a, st.alarm.index-1)
	case set:
		heap.Fix(a, st.alarm.index-1)
	case at != never:
		heap.Push(a, st)
	}
}

func (s *Scheduler) ringAlarms() {
	for len(s.alarms) > 0 && s.alarms[0].alarm.at <= s.now {
		s.touch(heap.Pop(&s.alarms).(*stage))
	}
}

// NextTick is when a Tick is next wanted, on the clock of Step. It is always later than the
// last Step, and any Step may change it. A Tick at another time does no harm.
func (s *Scheduler) NextTick() (at time.Duration, ok bool) {
	at = never
	if len(s.alarms) > 0 && s.free.len+s.spare.len > 0 {
		at = s.alarms[0].alarm.at
	}
	if w := s.aside.front(); w != nil && s.active.len > 0 {
		at = min(at, w.returnAt)
	}
	if at == never {
		return 0, false
	}
	return at, true
}

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].alarm.at < a[j].alarm.at }

func (a alarms) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].alarm.index, a[j].alarm.index = i+1, j+1
}

func (a *alarms) Push(item any) {
	st := item.(*stage)
	*a = append(*a, st)
	st.alarm.index = len(*a)
}

func (a *alarms) Pop() any {
	last := len(*a) - 1
	st := (*a)[last]
	(*a)[last], *a, st.alarm.index = nil, (*a)[:last], 0
	return st
}
