package executor

import (
	"context"

	"github.com/brasa-engine/brasa/internal/blockfile"
	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/wire"
)

// objectsAhead is how many saved files in an object store are opened before their turn, since
// each takes several round trips to yield its first block.
const objectsAhead = 8

// An opener opens the same partitions of many files, in order.
type opener struct {
	ctx        context.Context
	cancel     context.CancelFunc
	places     []wire.Place
	first, end int
	early      map[int]chan opened
}

type opened struct {
	section *blockfile.Section
	err     error
}

func newOpener(ctx context.Context, places []wire.Place, first, end int) *opener {
	o := &opener{places: places, first: first, end: end, early: map[int]chan opened{}}
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

// read visits the blocks of file i.
func (o *opener) read(i int, visit func([]byte) error) error {
	if !object.IsPath(o.places[i].Path) {
		return blockfile.Read(o.places[i].Path, o.first, o.end, visit)
	}
	for next := i; next < min(i+objectsAhead, len(o.places)); next++ {
		if path := o.places[next].Path; o.early[next] == nil && object.IsPath(path) {
			result := make(chan opened, 1)
			o.early[next] = result
			go func() {
				section, err := blockfile.OpenAt(o.ctx, path, o.first, o.end)
				result <- opened{section, err}
			}()
		}
	}
	file := <-o.early[i]
	if delete(o.early, i); file.err != nil {
		return file.err
	}
	return file.section.Visit(visit)
}

func (o *opener) close() {
	o.cancel()
	for _, result := range o.early {
		if file := <-result; file.err == nil {
			_ = file.section.Close()
		}
	}
}
