package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/wire"
)

// A run is the saved stages of a named run. Each has a manifest, named by a fingerprint of the
// binary, the stage's snapshot and the fingerprints of its inputs. Snapshots hold the sizes and
// times of input files. So a manifest is only ever read by the binary that wrote it.
type run struct {
	name    string
	dir     runDir
	binary  []byte // its hash
	slots   int
	reused  int
	counted map[plan.ID]map[int]wire.Tally
}

// A manifest describes a whole shuffle in the run's directory.
type manifest struct {
	Outputs map[int]output
	Sizes   []int64
	// Tallies is what the nodes of the stage, and of the caches that it read, had counted.
	Tallies []wire.Tally
}

// A manifest's file starts with the hash of the rest, so one that is cut or damaged is ignored.
func (m manifest) encode() []byte {
	data := wire.Encode(m)
	sum := sha256.Sum256(data)
	return append(sum[:], data...)
}

func decodeManifest(data []byte) (m manifest, ok bool) {
	if len(data) < sha256.Size || sha256.Sum256(data[sha256.Size:]) != [sha256.Size]byte(data) {
		return m, false
	}
	m, err := wire.Decode[manifest](data[sha256.Size:])
	return m, err == nil
}

const (
	runPrefix   = "brasa-run-"
	stagePrefix = "stage-"
	slotsName   = "slots"
)

// A runDir is a run's directory, which one program holds at a time.
type runDir interface {
	path() string
	// read returns a small file that an earlier run wrote, or nothing.
	read(name string) []byte
	write(name string, data []byte) error
	close(remove bool) error
}

func openRun(ctx context.Context, root, name string, notify func(string)) (r *run, err error) {
	if ok, _ := regexp.MatchString(`^\w[\w.-]{0,99}$`, name); !ok {
		return nil, fmt.Errorf("BRASA_RESUME: %q cannot name a run: use up to 100 letters, digits, dots and hyphens", name)
	}
	r = &run{name: name, counted: map[plan.ID]map[int]wire.Tally{}}
	if r.binary, err = hashBinary(); err == nil && object.IsPath(root) {
		r.dir, err = openBucketDir(ctx, root, name, notify)
	} else if err == nil {
		r.dir, err = openDiskDir(root, name)
	}
	if errors.Is(err, errInUse) {
		return nil, fmt.Errorf("run %s is %w", name, errInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", name, err)
	}
	r.slots, _ = strconv.Atoi(string(r.dir.read(slotsName))) // absent at first
	return r, nil
}

type diskDir struct {
	dir  string
	lock *flock.Flock
}

func openDiskDir(root, run string) (d diskDir, err error) {
	if root == "" {
		if root, err = os.UserCacheDir(); err != nil {
			return d, err
		}
		root = filepath.Join(root, "brasa")
	}
	if d.dir, err = filepath.Abs(filepath.Join(root, runPrefix+run)); err != nil {
		return d, err
	}
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return d, err
	}
	d.lock = flock.New(filepath.Join(d.dir, "lock"))
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		err = errInUse
	}
	return d, err
}

func (d diskDir) path() string { return d.dir }

func (d diskDir) read(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(d.dir, name))
	return data
}

func (d diskDir) write(name string, data []byte) error {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (d diskDir) close(remove bool) error {
	defer d.lock.Close()
	if remove {
		return os.RemoveAll(d.dir)
	}
	return nil
}

func hashBinary() ([]byte, error) {
	path, err := binaryPath()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}

// planningSlots holds a run to the slots that it began with, since the number of a stage's tasks
// follows them and is part of its fingerprint.
func (s *storage) planningSlots(now int) int {
	if s.run == nil {
		return now
	}
	if s.run.slots <= 0 {
		s.run.slots = max(now, 1)
		_ = s.run.dir.write(slotsName, []byte(strconv.Itoa(s.run.slots))) // at worst, less is reused
	}
	return s.run.slots
}

// resume takes a node's fingerprint, and adopts the shuffle if an earlier run finished it.
func (c *cluster) resume(n *plan.Node) {
	if c.storage == nil || c.storage.run == nil || n.Kind == plan.Narrow {
		return
	}
	r, st := c.storage.run, stateOf(n)
	hash := sha256.New()
	fmt.Fprintf(hash, "%x %x\n", r.binary, st.latest.code)
	for _, input := range st.latest.inputs {
		fmt.Fprintln(hash, stateOf(input).fingerprint)
	}
	fingerprint := fmt.Sprintf("%x", hash.Sum(nil))
	if len(st.first) > 0 {
		if fingerprint != st.fingerprint {
			st.fingerprint = rand.Text() // its parts have different values, which no later run will repeat
		}
		return
	}
	st.fingerprint = fingerprint

	m, ok := decodeManifest(r.dir.read(stagePrefix + st.fingerprint))
	if !ok {
		return
	}
	st.outputs, st.decided, st.save, st.asked = m.Outputs, true, true, true
	for index := range n.Maps {
		st.first[index] = st.latest
	}
	driver.NotesOf(n).Adopt(n.Maps, m.Sizes)
	nodes := counting(n)
	c.driver.Counters.Add(exec.Report{Tallies: tallies(m.Tallies, func(id plan.ID) *plan.Node { return nodes[id] })})
	r.reused++
	c.storage.count(m.Tallies)
	c.driver.Step(sched.Adopt{Node: n})
}

// count keeps whole tallies for the manifests.
func (s *storage) count(tallies []wire.Tally) {
	if s == nil || s.run == nil {
		return
	}
	for _, tally := range tallies {
		if id := tally.Part.Node; tally.Whole {
			if s.run.counted[id] == nil {
				s.run.counted[id] = map[int]wire.Tally{}
			}
			s.run.counted[id][tally.Part.Index] = tally
		}
	}
}

// counting is the nodes that a shuffle's tasks may run: its own and those behind caches.
func counting(n *plan.Node) map[plan.ID]*plan.Node {
	nodes := map[plan.ID]*plan.Node{}
	plan.Stage(n, func(*plan.Node) bool { return false }, func(n *plan.Node) { nodes[n.ID] = n })
	return nodes
}

// record writes the manifest of a whole shuffle. A run that cannot does that stage again.
func (c *cluster) record(n *plan.Node) {
	if c.storage == nil || c.storage.run == nil || n.Kind != plan.Shuffle {
		return
	}
	st := stateOf(n)
	m := manifest{Outputs: st.outputs, Sizes: driver.NotesOf(n).Sizes}
	for id := range counting(n) {
		m.Tallies = slices.AppendSeq(m.Tallies, maps.Values(c.storage.run.counted[id]))
	}
	if err := c.storage.run.dir.write(stagePrefix+st.fingerprint, m.encode()); err != nil {
		c.driver.Notify(fmt.Sprintf("run %s: a finished stage was not saved: %v", c.storage.run.name, err))
	}
}

func (r *run) close(done bool, notify func(string)) error {
	if r.reused > 0 {
		notify(fmt.Sprintf("run %s: reused %s", r.name, plan.Count(r.reused, "finished stage")))
	}
	if !done {
		notify(fmt.Sprintf("run %s: its finished stages are kept in %s", r.name, r.dir.path()))
	}
	return r.dir.close(done)
}
