package exec

import "sync"

// A Resident is something that all tasks of a process share, such as a connection.
type Resident interface{ Close() }

type residents struct {
	mu     sync.Mutex
	byKey  map[any]Resident
	closed bool
}

// Resident returns the one of that key, which create makes at its first use. It is nil once the
// engine has closed.
func (x *Executor) Resident(key any, create func() Resident) Resident {
	r := &x.residents
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKey[key] == nil && !r.closed {
		if r.byKey == nil {
			r.byKey = map[any]Resident{}
		}
		r.byKey[key] = create()
	}
	return r.byKey[key]
}

// CloseResidents closes them all.
func (x *Executor) CloseResidents() {
	r := &x.residents
	r.mu.Lock()
	all := r.byKey
	r.byKey, r.closed = nil, true
	r.mu.Unlock()
	for _, resident := range all {
		resident.Close()
	}
}

// Executor returns the executor that runs the task.
func (t *Task) Executor() *Executor { return t.executor }
