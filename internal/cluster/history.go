package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/wire"
)

const (
	// historians is how many nodes keep the program's history. The others' pages ask them.
	historians = 3
	// profileWait bounds the wait for the executors' profiles.
	profileWait = 10 * time.Second
)

func (c *cluster) oldestWorkers() []*worker {
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	return slices.SortedFunc(maps.Values(c.workers), func(a, b *worker) int { return cmp.Compare(a.id, b.id) })
}

// report brings the oldest workers' nodes up to date. One that takes the place of a lost one gets all.
func (c *cluster) report(next *history.Run) {
	c.history.Merge(next)
	workers, encoded := c.oldestWorkers(), map[int64][]byte{}
	for _, w := range workers[:min(len(workers), historians)] {
		if encoded[w.told] == nil {
			encoded[w.told], _ = json.Marshal(c.history.Since(w.told, history.AllJobs)) // it is plain data
		}
		w.send(rpc.Frame{Kind: rpc.History, Data: encoded[w.told]})
		w.told = next.Rev
	}
}

// output passes on what an executor has printed.
func (w *worker) output(to *os.File, text []byte) {
	_, _ = to.Write(text) // a task's own print would not fail the job either
	d := w.cluster.driver
	d.Mu.Lock()
	defer d.Mu.Unlock()
	d.Tell(history.Output, string(text), w.id)
}

// saveProfiles writes each executor's CPU profile, if they were asked to take one.
func (c *cluster) saveProfiles() {
	if c.driver.ProfileDir == "" {
		return
	}
	workers, late := c.oldestWorkers(), time.Now().Add(profileWait)
	for _, w := range workers {
		w.tell(0, wire.Order{Profile: true})
	}
	for _, w := range workers {
		err := os.ErrDeadlineExceeded
		select {
		case profile := <-w.profile:
			err = os.WriteFile(filepath.Join(c.driver.ProfileDir, w.program), profile, 0o600)
		case <-time.After(max(time.Until(late), time.Millisecond)):
		}
		if err != nil {
			c.driver.Notify(fmt.Sprintf("no profile from node %s: %v", w.member.Address, err))
		}
	}
}
