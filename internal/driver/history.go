package driver

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/history/recorder"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// revisionInterval is how often a busy driver tells its watchers.
const revisionInterval = 500 * time.Millisecond

// ServePage shows revisions on a web page at address, until stop. It is nil unless the program
// links the page.
var ServePage func(address string) (watch func(*history.Run), link string, stop func(), _ error)

// watching is a Driver's history. Nothing is recorded unless somebody watches.
type watching struct {
	id       string
	recorder *recorder.Recorder // guarded by Mu, and nil once closed
	watchers []func(*history.Run)
	stop     context.CancelFunc
	stopped  chan struct{}
}

// ID names the program in a cluster and on the web page.
func (d *Driver) ID() string {
	if d.watching.id == "" {
		d.watching.id = strings.ToLower(rand.Text()[:12])
	}
	return d.watching.id
}

// Watch has each revision of the program's history passed to watch, without Mu. It is called
// before the first Step.
func (d *Driver) Watch(watch func(*history.Run)) {
	w := &d.watching
	if w.watchers = append(w.watchers, watch); w.recorder == nil {
		program := history.Program{ID: d.ID(), Name: filepath.Base(os.Args[0]), Started: d.started}
		w.recorder = recorder.New(program, d.Scheduler, func(n *plan.Node) []int64 { return NotesOf(n).Sizes })
	}
}

// Tell adds an event to the history. Mu must be held.
func (d *Driver) Tell(kind, text string, where sched.WorkerID) {
	if r := d.watching.recorder; r != nil {
		r.At(time.Since(d.started)).Tell(history.Event{Kind: kind, Text: text}, where)
	}
}

func (d *Driver) startWatching() {
	w := &d.watching
	if w.recorder == nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	w.stop, w.stopped = stop, make(chan struct{})
	go func() {
		defer close(w.stopped)
		ticker := time.NewTicker(revisionInterval)
		defer ticker.Stop()
		for last := (time.Time{}); ; {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if d.revise(history.Running, now.Sub(last) >= history.Heartbeat) {
					last = now
				}
			}
		}
	}()
}

// stopWatching sends the last revision.
func (d *Driver) stopWatching(done bool) {
	if w := &d.watching; w.stop != nil {
		w.stop()
		<-w.stopped
		state := history.Failed
		if done {
			state = history.Done
		}
		d.revise(state, true)
	}
}

func (d *Driver) revise(state string, due bool) (revised bool) {
	w, counters := &d.watching, d.Counters.Values()
	d.Mu.Lock()
	if !due && !w.recorder.Changed() {
		d.Mu.Unlock()
		return false
	}
	run := w.recorder.At(time.Since(d.started)).Cut(state, counters, func(id sched.TaskID) float64 { return d.tasks[id].Fraction() })
	if state != history.Running {
		w.recorder = nil
	}
	d.Mu.Unlock()
	for _, watch := range w.watchers {
		watch(run)
	}
	return true
}

// failure describes an error for the history.
func (d *Driver) failure(err error) history.Event {
	if err == nil || len(d.watching.watchers) == 0 {
		return history.Event{}
	}
	return recorder.Failure(err)
}

func (d *Driver) recordEnd(id sched.JobID, err error) {
	if len(d.watching.watchers) == 0 {
		return
	}
	if errors.Is(err, ErrClosed) {
		err = context.Canceled
	}
	exec.Locate(err)
	failure := d.failure(err)
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if r := d.watching.recorder; r != nil {
		r.At(time.Since(d.started)).Ended(id, err, failure)
	}
}
