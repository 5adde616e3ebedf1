package executor

import (
	"context"

	"github.com/brasa-engine/brasa/internal/blockfile"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// origin asks the driver about a cached partition that this process lacks. The driver knows of
// copies, and which values the partition was first computed with.
func (x *executor) origin(running *exec.Task, n *plan.Node, part int) (origin exec.Origin) {
	t, key := x.task(running.ID), wire.Part{Node: n.ID, Index: part}
	reply, err := x.ask(t.ctx, t.id, wire.Ask{Part: key})
	running.Check(err)
	cache := reply.Cache
	origin.Parent = func() *plan.Node {
		whole, err := t.load(cache.Code)
		running.Check(err)
		return whole.Deps[0]
	}
	if cache.Copy != (wire.Place{}) {
		origin.Copy = func(visit func([]byte) error) error {
			_, err := x.files.read(t.ctx, []wire.Place{cache.Copy}, 0, 1, visit)
			return err
		}
	}
	if globals := cache.Code.Globals; globals != (ship.Hash{}) && globals != t.globals {
		origin.Apart = func(compute func()) {
			outer := t.globals
			running.Check(t.enter(globals))
			compute()
			running.Check(t.enter(outer))
		}
	}
	if cache.SaveIn != "" {
		origin.Save = func() bool {
			t.saved[key] = x.save(t.ctx, key, cache.SaveIn)
			return t.saved[key] != ""
		}
	}
	return origin
}

// save writes a cached partition to a block file, in a shared directory or else the program's.
// It returns "" if it cannot, since the partition can always be computed instead.
func (x *executor) save(ctx context.Context, part wire.Part, sharedDir string) (path string) {
	path = x.files.newPath(sharedDir, part.Node, part.Index)
	w, err := blockfile.CreateAt(ctx, path, 1)
	if err != nil {
		return ""
	}
	defer w.Discard()
	if x.ReadCache(part.Node, part.Index, func(block []byte) error { return w.Append(0, block) }) != nil ||
		w.Finish(sharedDir != "") != nil {
		return ""
	}
	return path
}

func (x *executor) export(request wire.Export) {
	request.Part.Path = x.save(context.Background(), request.Part, "")
	x.note(0, wire.Note{Exported: &request})
}
