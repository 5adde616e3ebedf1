package node

import (
	"slices"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// slots stands between the drivers and their executors, and holds a Start back
// until a slot is free. Nothing here blocks.
//
// A free slot goes to the program that holds the fewest, and among those to the
// one that has used the least slot time.
type slots struct {
	mu      sync.Mutex
	free    int
	shares  []*share
	granted int64
	// floor is the time used by the last program to get a slot. One that starts to
	// queue is raised to it, so that being new or idle earns no credit.
	floor time.Duration
}

// A share is one program's part in slots, whose mutex guards it.
type share struct {
	out     *rpc.Outbox // to the executor
	queued  []rpc.Frame
	running []grant
	used    time.Duration
	// owed counts the Exited frames that the driver has yet to answer. Until it has
	// answered them all, what it sends is meant for a dead executor.
	owed int
}

type grant struct {
	task  int64
	since time.Time
}

// add admits a program whose frames go to out.
func (s *slots) add(out *rpc.Outbox) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &share{out: out}
	s.shares = append(s.shares, p)
	return p
}

// remove is for a program whose executor is dead for good.
func (s *slots) remove(p *share) {
	s.void(p, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shares = slices.DeleteFunc(s.shares, func(q *share) bool { return q == p })
}

// void forgets the tasks of a dead executor. Frames go to next once the driver resumes.
func (s *slots) void(p *share, next *rpc.Outbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(p.running) > 0 {
		s.release(p, 0)
	}
	p.out, p.queued = next, nil
	p.owed++
	s.dispatch()
}

// submit takes a frame from p's driver.
func (s *slots) submit(p *share, f rpc.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case f.Kind == rpc.Resume:
		p.owed = max(p.owed-1, 0)
	case p.owed > 0:
	case f.Kind == rpc.Start:
		p.used = max(p.used, s.floor)
		p.queued = append(p.queued, f)
		s.dispatch()
	case f.Kind == rpc.Kill:
		if i := slices.IndexFunc(p.queued, func(q rpc.Frame) bool { return q.Task == f.Task }); i >= 0 {
			p.pass(i)
		}
		fallthrough
	default:
		p.out.Put(f)
	}
}

// end frees the slot of a task, if it has one.
func (s *slots) end(p *share, task int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(p.running, func(g grant) bool { return g.task == task }); i >= 0 {
		s.release(p, i)
		s.dispatch()
	}
}

func (s *slots) release(p *share, i int) {
	p.used += time.Since(p.running[i].since)
	p.running = slices.Delete(p.running, i, i+1)
	s.free++
}

func (s *slots) dispatch() {
	for ; s.free > 0; s.free-- {
		var next *share
		for _, p := range s.shares {
			if len(p.queued) > 0 && (next == nil || p.before(next)) {
				next = p
			}
		}
		if next == nil {
			return
		}
		s.granted++
		s.floor = max(s.floor, next.used)
		next.running = append(next.running, grant{next.queued[0].Task, time.Now()})
		next.pass(0)
	}
}

func (p *share) before(q *share) bool {
	if len(p.running) != len(q.running) {
		return len(p.running) < len(q.running)
	}
	return p.used < q.used
}

// pass hands a queued Start to the executor.
func (p *share) pass(i int) {
	p.out.Put(p.queued[i])
	p.queued = slices.Delete(p.queued, i, i+1)
}

// load returns the number of slots in use, and of all that were ever granted.
func (s *slots) load() (held int, granted int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.shares {
		held += len(p.running)
	}
	return held, s.granted
}

func (s *slots) tasks(p *share) (running, queued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(p.running), len(p.queued)
}
