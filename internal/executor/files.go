package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/blockfile"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/wire"
)

// fetchBatch is how many map outputs are asked for at once, with one stream to each node.
const fetchBatch = 64

// files keeps map output in block files in the program's directory, where the node serves
// them and they outlive this process.
type files struct {
	x           *executor
	client      *rpc.Client
	networkOnly bool
	places      sync.Map // plan.ID to *wire.Shuffle
	serial      atomic.Int64
}

// newPath is a name that no other attempt has, in any process.
func (f *files) newPath(dir string, id plan.ID, index int) string {
	if dir == "" {
		dir = f.x.hello.Dir
	}
	name := fmt.Sprintf("%s%d-%s-%d-%d", wire.FilePrefix(id), index, f.x.hello.Program, os.Getpid(), f.serial.Add(1))
	if object.IsPath(dir) {
		return object.Dir(dir) + name
	}
	return filepath.Join(dir, name)
}

func (f *files) Create(t *exec.Task, n *plan.Node, index int) exec.MapOutput {
	task := f.x.task(t.ID)
	task.output = f.newPath(task.spec.SaveIn, n.ID, index)
	w, err := blockfile.CreateAt(t.Context, task.output, n.Parts)
	if err != nil && task.spec.SaveIn != "" {
		err = t.Unshared("the checkpoint directory", err)
	}
	t.Check(err)
	return mapFile{w, task.spec.SaveIn != ""}
}

type mapFile struct {
	*blockfile.Writer
	sync bool
}

func (m mapFile) Finish(written exec.Written) (exec.Written, error) {
	return written, m.Writer.Finish(m.sync)
}

func (f *files) Drop(id plan.ID) {
	f.places.Delete(id)
	wire.RemoveFiles(f.x.hello.Dir, id)
}

func (f *files) locate(t *exec.Task, n *plan.Node) *wire.Shuffle {
	if known, ok := f.places.Load(n.ID); ok && known.(*wire.Shuffle).Epoch >= f.x.task(t.ID).spec.Epoch {
		return known.(*wire.Shuffle)
	}
	reply, err := f.x.ask(t.Context, t.ID, wire.Ask{Part: wire.Part{Node: n.ID}})
	t.Check(err)
	if lost := slices.Index(reply.Shuffle.Outputs, wire.Place{}); lost >= 0 {
		t.Missing(n, lost, false, errors.New("it was lost"))
	}
	f.places.Store(n.ID, reply.Shuffle)
	return reply.Shuffle
}

func (f *files) Size(t *exec.Task, n *plan.Node) (records, bytes int64) {
	shuffle := f.locate(t, n)
	return shuffle.Records, shuffle.Bytes
}

func (f *files) Read(t *exec.Task, n *plan.Node, first, end int, visit func([]byte)) {
	outputs := f.locate(t, n).Outputs
	for at := 0; at < len(outputs); at += fetchBatch {
		batch := outputs[at:min(at+fetchBatch, len(outputs))]
		failed, err := f.read(t.Context, batch, first, end, func(block []byte) error {
			visit(block)
			return nil
		})
		if err != nil {
			t.Missing(n, at+failed, batch[failed].Address != "" && !errors.Is(err, blockfile.ErrDamaged), err)
		}
	}
}

// near reports whether a file can be read without its node.
func (f *files) near(p wire.Place) bool {
	if self := f.x.hello.Node; p.Address == "" || p.Address == self.Address {
		return true
	} else if f.networkOnly || p.Host != self.Host {
		return false
	}
	_, err := os.Stat(p.Path) // the path has the program's random ID, so it can be no other file
	return err == nil
}

// read visits the partitions [first, end) of each file in turn, or tells which one failed.
func (f *files) read(ctx context.Context, places []wire.Place, first, end int, visit func([]byte) error) (failed int, err error) {
	names, far := map[string][]string{}, make([]bool, len(places))
	for i, p := range places {
		if far[i] = !f.near(p); far[i] {
			names[p.Program] = append(names[p.Program], filepath.Base(p.Path))
		}
	}
	fetches := map[string]*rpc.Fetch{}
	for i, p := range places {
		if far[i] && fetches[p.Program] == nil {
			fetch, err := f.client.Fetch(ctx, p.Address, p.Program, names[p.Program], first, end)
			if err != nil {
				return i, err
			}
			defer fetch.Close()
			fetches[p.Program] = fetch
		}
	}
	nearby := newOpener(ctx, places, first, end)
	defer nearby.close()
	for i, p := range places {
		if far[i] {
			err = readFetch(fetches[p.Program], visit)
		} else {
			err = nearby.read(i, visit)
		}
		if err != nil {
			return i, err
		}
	}
	return 0, nil
}

func readFetch(fetch *rpc.Fetch, visit func([]byte) error) error {
	for {
		block, err := fetch.Next()
		if err == io.EOF { //nolint:errorlint // only the bare one ends a file; a wrapped one is a broken connection
			return nil
		}
		if err == nil {
			err = visit(block)
		}
		if err != nil {
			return err
		}
	}
}
