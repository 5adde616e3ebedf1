package history

import (
	"slices"
	"sync"
	"time"
)

const (
	// Heartbeat is the longest that a driver goes without a revision.
	Heartbeat = 2 * time.Second
	// silence is how long it may fail to before it counts as lost.
	silence = 4 * Heartbeat

	// What an archive keeps of programs that have ended.
	maxPrograms      = 100
	maxArchiveWeight = 64 << 20
)

// An Archive keeps runs in memory. It is safe for concurrent use.
type Archive struct {
	mu   sync.Mutex
	runs []*kept // the last to be heard of last
}

type kept struct {
	Run
	heard  time.Time
	weight int
}

func (k *kept) summary() Program {
	p := k.Program
	if p.State == Running && time.Since(k.heard) > silence {
		p.State = Lost
	}
	return p
}

func (a *Archive) index(id string) int {
	return slices.IndexFunc(a.runs, func(k *kept) bool { return k.ID == id })
}

// Merge takes a program's next revisions.
func (a *Archive) Merge(next *Run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	k := &kept{}
	if i := a.index(next.ID); i >= 0 {
		k = a.runs[i]
		a.runs = slices.Delete(a.runs, i, i+1)
	}
	k.Merge(next)
	jobs, tasks, events := k.weights()
	k.heard, k.weight = time.Now(), jobs+tasks+events
	a.runs = append(a.runs, k)

	count, weight := 0, 0
	for i := len(a.runs) - 1; i >= 0; i-- {
		if old := a.runs[i]; old.summary().State != Running {
			if count, weight = count+1, weight+old.weight; count > maxPrograms || weight > maxArchiveWeight {
				a.runs = slices.Delete(a.runs, i, i+1)
			}
		}
	}
}

// Programs lists the runs.
func (a *Archive) Programs() []Program {
	a.mu.Lock()
	defer a.mu.Unlock()
	programs := make([]Program, len(a.runs))
	for i, k := range a.runs {
		programs[i] = k.summary()
	}
	return programs
}

// A Query asks for what [Run.Since] gives.
type Query struct {
	ID    string
	Since int64
	Job   int
}

// Run returns nil if the archive lacks the program.
func (a *Archive) Run(q Query) *Run {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := a.index(q.ID)
	if i < 0 {
		return nil
	}
	run := a.runs[i].Since(q.Since, q.Job)
	run.Program = a.runs[i].summary()
	return run
}
