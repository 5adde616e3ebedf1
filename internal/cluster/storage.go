package cluster

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/scratch"
	"github.com/brasa-engine/brasa/internal/wire"
)

// A loop saves a round when that many stored steps lie between it and the last that was saved,
// and redoing them would take longer than both minRedo and saving it saveMargin times over.
// The margin is there because most runs lose no node.
const (
	loopDepth  = 4
	minRedo    = 2 * time.Second
	saveMargin = 10
	saveSpeed  = 200 << 20 // bytes a second
)

// storage is a directory that the driver and all nodes share. Its methods allow a nil one.
type storage struct {
	dir     string
	scratch *scratch.Dir // that holds dir, unless it is a run's
	bucket  *bucketDir   // that dir is, if it is in an object store and not a run's
	run     *run
	// host is set if the directory is only this machine's. Once a node of another has joined, it is apart.
	host  string
	apart bool
	// files tells which nodes may have files, and whether those outlast a Drop.
	files map[plan.ID]bool
}

// saving is the part of a node's state that tells whether it is saved, and what its loss would cost.
type saving struct {
	decided, save bool
	asked         bool          // by the program, and not only worth it
	depth         int           // stored steps since the last saved one
	redo          time.Duration // what those before it took
	fingerprint   string
}

func openStorage(ctx context.Context, config driver.Cluster, members []rpc.Member, notify func(string)) (*storage, error) {
	host, _ := os.Hostname() // without one, no node is taken to be here
	elsewhere := slices.ContainsFunc(members, func(m rpc.Member) bool { return m.Host != host })
	s := &storage{files: map[plan.ID]bool{}}
	if config.Checkpoints == "" {
		s.host = host
	}
	var err error
	switch {
	case config.Checkpoints == "" && elsewhere && config.Resume == "":
		return nil, nil
	case config.Checkpoints == "" && elsewhere:
		return nil, errNoStorage
	case config.Resume != "":
		if s.run, err = openRun(ctx, config.Checkpoints, config.Resume, notify); err != nil {
			return nil, err
		}
		s.dir = s.run.dir.path()
		return s, nil
	case object.IsPath(config.Checkpoints):
		if s.bucket, err = openBucketDir(ctx, config.Checkpoints, "", notify); err != nil {
			return nil, err
		}
		s.dir = s.bucket.path()
		return s, nil
	}
	root, err := filepath.Abs(cmp.Or(config.Checkpoints, os.TempDir()))
	if err == nil {
		err = os.MkdirAll(root, 0o777)
	}
	s.scratch = scratch.Open(root)
	return s, err
}

func (s *storage) joined(m rpc.Member) {
	if s != nil && s.host != "" && m.Host != s.host {
		s.apart = true
	}
}

// dirFor returns where a shuffle or a cache is saved, or "" if it is not.
func (s *storage) dirFor(n *plan.Node) string {
	if s == nil {
		return ""
	}
	st := stateOf(n)
	if !st.decided {
		st.decided = true
		for _, input := range st.latest.inputs {
			if in := stateOf(input); !in.save {
				st.depth, st.redo = max(st.depth, in.depth+1), max(st.redo, in.redo+in.took)
			}
		}
		cost := time.Duration(min(size(n)/saveSpeed, 1e6) * float64(time.Second))
		st.asked = n.Checkpoint || n.Kind == plan.Shuffle && s.run != nil
		st.save = st.asked || st.depth >= loopDepth && st.redo > max(minRedo, saveMargin*cost)
	}
	if st.save = st.save && (st.asked || !s.apart); !st.save {
		return ""
	}
	if s.dir == "" {
		// If this fails, the tasks say that they cannot write there.
		s.dir, _ = s.scratch.NewPath()
		_ = os.Mkdir(s.dir, 0o700)
	}
	if _, known := s.files[n.ID]; !known {
		s.files[n.ID] = false
	}
	return cmp.Or(s.dir, os.DevNull)
}

// size guesses the bytes of a loop's next round: those of the last shuffle, if there is one.
func size(n *plan.Node) float64 {
	measured := int64(0)
	for _, input := range stateOf(n).latest.inputs {
		measured += driver.NotesOf(input).Bytes()
	}
	return cmp.Or(float64(measured), n.Bytes)
}

func (c *cluster) Stored(n *plan.Node) (durable bool) {
	c.record(n)
	return stateOf(n).save
}

// keep makes the saved copy of a cache outlast the cache: later rounds may be recomputed from it.
func (s *storage) keep(id plan.ID) {
	if s == nil {
		return
	}
	if _, known := s.files[id]; known {
		s.files[id] = true
	}
}

func (s *storage) forget(id plan.ID) {
	if s != nil && s.files[id] {
		s.files[id] = false
		s.remove(id)
	}
}

// remove deletes a node's files, unless a later run may want them.
func (s *storage) remove(id plan.ID) {
	if s == nil || s.run != nil {
		return
	}
	if kept, known := s.files[id]; !known || kept {
		return
	}
	delete(s.files, id)
	if s.bucket != nil {
		s.bucket.removeFiles(id)
	} else {
		wire.RemoveFiles(s.dir, id)
	}
}

func (s *storage) close(done bool, notify func(string)) error {
	switch {
	case s == nil:
		return nil
	case s.run != nil:
		return s.run.close(done, notify)
	case s.bucket != nil:
		return s.bucket.close(true)
	}
	return s.scratch.Close()
}
