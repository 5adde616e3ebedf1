package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/spool"
)

// A Lazy is a dataset as the program described it. It is planned by its first action.
type Lazy struct {
	Driver *Driver
	name   string
	site   plan.Site
	err    error // of this call or an earlier one
	serial int64 // rises with time

	// Guarded by the Driver's planning mutex. A planned Lazy keeps only its Ref, so that
	// the data of its inputs can be freed.
	inputs      []*Lazy
	builder     Builder
	ref         *Ref
	busy        chan struct{} // closed when the goroutine that plans it is done
	unpersisted bool
}

var lastLazy atomic.Int64

// A Builder makes the nodes of one call, given those of its inputs.
type Builder func(b *Build, in []*Ref) *Ref

// Describe returns a dataset that the user's call of the given name makes from inputs.
// refusal is what is wrong with that call, if anything.
func (d *Driver) Describe(name string, refusal error, builder Builder, inputs ...*Lazy) *Lazy {
	l := &Lazy{Driver: d, name: name, site: exec.Caller(), inputs: inputs, builder: builder}
	l.serial = lastLazy.Add(1)
	for _, input := range inputs {
		switch {
		case input == nil:
			refusal = errZero
		case input.Driver != d:
			refusal = errors.New("the datasets belong to different engines")
		case l.err == nil:
			l.err = input.err
		}
	}
	if l.err == nil {
		l.err = l.blame(refusal)
	}
	return l
}

var errZero = errors.New("the dataset is a zero value: datasets come from an Engine")

// Derive is Describe with l as the first input.
func (l *Lazy) Derive(name string, refusal error, builder Builder, others ...*Lazy) *Lazy {
	var d *Driver
	if l != nil {
		d = l.Driver
	}
	return d.Describe(name, refusal, builder, append([]*Lazy{l}, others...)...)
}

func (l *Lazy) blame(err error) error { return exec.CallError(err, l.name, l.site) }

// Err is the first mistake that was found while the dataset was described.
func (l *Lazy) Err() error {
	if l == nil {
		return errZero
	}
	return l.err
}

// Plan returns the dataset's node. It may run jobs.
func (l *Lazy) Plan(ctx context.Context) (*Ref, error) {
	if err := l.Err(); err != nil {
		return nil, err
	}
	if exec.InTask() {
		return nil, l.blame(errors.New("an action cannot run inside a function of another: " +
			"collect what it needs beforehand, or use Join"))
	}
	p := &planning{ctx: ctx, vet: func() error { return nil }}
	if check := l.Driver.workers.Checker(); check != nil {
		p.vet = sync.OnceValue(func() error {
			ref, err := l.sketch(ctx)
			if err != nil {
				return err
			}
			return check(ref.Node)
		})
	}
	return l.plan(p)
}

// A planning is the planning of one action.
type planning struct {
	ctx context.Context
	// sketch, if set, takes the place of the datasets' own nodes, and no job is run.
	sketch map[*Lazy]*Ref
	// vet is called before a job is run, so that what the whole action would be refused for is
	// refused before any task.
	vet func() error
}

func (l *Lazy) sketch(ctx context.Context) (*Ref, error) {
	return l.plan(&planning{ctx: ctx, sketch: map[*Lazy]*Ref{}})
}

func (l *Lazy) plan(p *planning) (*Ref, error) {
	ctx, sketch, mu := p.ctx, p.sketch, &l.Driver.planning
	mu.Lock()
	for sketch == nil && l.busy != nil {
		busy := l.busy
		mu.Unlock()
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		mu.Lock()
	}
	ref, inputs, builder := l.ref, l.inputs, l.builder
	if ref == nil {
		ref = sketch[l]
	}
	if ref == nil && sketch == nil {
		l.busy = make(chan struct{})
		defer func() { l.settle(ref) }()
	}
	mu.Unlock()
	if ref != nil {
		return ref, nil
	}

	in := make([]*Ref, len(inputs))
	for i, input := range inputs {
		var err error
		if in[i], err = input.plan(p); err != nil {
			return nil, err
		}
	}
	b := &Build{Context: ctx, Driver: l.Driver, lazy: l, inputs: inputs, planning: p}
	built := builder(b, in)
	if b.Err != nil {
		return nil, l.Failed(ctx, b.Err)
	}
	if ref = built; sketch != nil {
		sketch[l] = ref
	}
	return ref, nil
}

// Failed gives an error of l's planning or action the line of l's call. The error of a
// cancelled context stays as it is.
func (l *Lazy) Failed(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return context.Cause(ctx)
	}
	exec.Locate(err)
	return l.blame(err)
}

func (l *Lazy) settle(ref *Ref) {
	l.Driver.planning.Lock()
	defer l.Driver.planning.Unlock()
	close(l.busy)
	if l.busy = nil; ref != nil {
		l.ref, l.inputs, l.builder = ref, nil, nil
		l.applyUnpersist()
	}
}

// Explain describes the dataset's stages, and runs none.
func (l *Lazy) Explain() (string, error) {
	if err := l.Err(); err != nil {
		return "", err
	}
	ref, err := l.sketch(context.Background())
	if err != nil {
		return "", err
	}
	l.Driver.Mu.Lock()
	defer l.Driver.Mu.Unlock()
	return plan.Explain(ref.Node, l.Driver.Scheduler.Stored), nil
}

// maxCaches is the longest narrow chain of caches. One that is given up or evicted is computed
// through all those under it, so a loop's rows are stored now and then, as a shuffle is.
const maxCaches = 32

// Cache returns the same rows, kept where policy says.
func (l *Lazy) Cache(name string, c Codec, op any, policy spool.Policy, note string) *Lazy {
	return l.cache(name, c, op, policy, note, maxCaches)
}

// CacheIndexed is Cache for rows that many later caches are computed from. Each of those would
// count the chain under this one again, so it is kept short.
func (l *Lazy) CacheIndexed(name string, c Codec, op any) *Lazy {
	return l.cache(name, c, op, spool.MemoryAndDisk, "keep in memory or on disk, by position", 2)
}

func (l *Lazy) cache(name string, c Codec, op any, policy spool.Policy, note string, maxCaches int) *Lazy {
	return l.Derive(name, c.Err, func(b *Build, in []*Ref) *Ref {
		rows := in[0]
		if rows.Caches >= maxCaches {
			rows = b.Decode(b.store(b.Encode(rows, c)), c)
		}
		ref := b.Chain(rows, op, SameKeys|Fresh)
		ref.Kind, ref.Depth, ref.Caches, ref.Note = plan.Cache, 0, ref.Caches+1, note
		b.hold(ref, policy)
		return ref
	})
}

// Unpersist ends the caching of a dataset that Cache returned, and does nothing to others.
func (l *Lazy) Unpersist() {
	if l.Err() != nil {
		return
	}
	l.Driver.planning.Lock()
	defer l.Driver.planning.Unlock()
	l.unpersisted = true
	l.applyUnpersist()
}

func (l *Lazy) applyUnpersist() {
	if l.unpersisted && l.ref != nil && l.ref.Kind == plan.Cache && l.ref.Site == l.site && l.ref.Name == l.name {
		l.Driver.unpersist(l.ref.ID)
	}
}
