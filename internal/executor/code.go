package executor

import (
	"context"
	"slices"
	"sync"

	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// keptCode is how many decoded snapshots are kept. A stage needs its own and those of its caches.
const keptCode = 16

// A library decodes each snapshot once for the tasks that use it.
type library struct {
	decoder *ship.Decoder

	mu     sync.Mutex
	recent []*volume // the most recently used last
}

type volume struct {
	code   wire.Code
	decode func() (*ship.Value, error)
}

func newLibrary(decoder *ship.Decoder) *library { return &library{decoder: decoder} }

func (l *library) get(code wire.Code) (*ship.Value, error) {
	l.mu.Lock()
	v := &volume{code, sync.OnceValues(func() (*ship.Value, error) { return l.decoder.Decode(code.Nodes) })}
	if i := slices.IndexFunc(l.recent, func(v *volume) bool { return v.code == code }); i >= 0 {
		v = l.recent[i]
		l.recent = slices.Delete(l.recent, i, i+1)
	} else if len(l.recent) == keptCode {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	l.recent = append(l.recent, v)
	l.mu.Unlock()
	value, err := v.decode()
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.recent = slices.DeleteFunc(l.recent, func(other *volume) bool { return other == v })
	}
	return value, err
}

// A gate lets tasks run together only if they want the same values in the package variables,
// of which a process has one set. The zero hash wants nothing.
type gate struct {
	decoder *ship.Decoder

	mu      sync.Mutex
	empty   sync.Cond
	current ship.Hash
	value   *ship.Value
	inside  int
}

func (g *gate) init(decoder *ship.Decoder) { g.decoder, g.empty.L = decoder, &g.mu }

func (g *gate) enter(ctx context.Context, globals ship.Hash) (err error) {
	if globals == (ship.Hash{}) {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.empty.Broadcast()
	})()
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.inside > 0 && g.current != globals {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		g.empty.Wait()
	}
	if g.current != globals {
		g.current = ship.Hash{}
		if g.value, err = g.decoder.SetGlobals(globals); err != nil {
			return err
		}
		g.current = globals
	}
	g.inside++
	return nil
}

// leave reports whether a task has changed the variables.
func (g *gate) leave(globals ship.Hash) error {
	if globals == (ship.Hash{}) {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside--; g.inside == 0 {
		g.empty.Broadcast()
	}
	return g.value.Changed()
}
