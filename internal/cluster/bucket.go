package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brasa-engine/brasa/internal/object"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/wire"
)

const (
	leaseDir      = "brasa-leases/"
	unnamedPrefix = "brasa-tmp-"
	// A run's lease is short, because the next run of that name waits for it to end.
	runRenewal, runLease         = time.Second, 5 * time.Second
	unnamedRenewal, unnamedLease = time.Minute, time.Hour
)

var errInUse = errors.New("in use by another program")

// A bucketDir is a program's directory in an object store. A store has no locks, so the program
// holds it by a lease: an object that it keeps rewriting. A lease that is wrongly taken to have
// ended costs only time, since saved files have names of their own and are checked when read.
//
// Its methods are called under the driver's lock, so they leave their requests to goroutines.
type bucketDir struct {
	store      object.Store
	root, name string
	ctx        context.Context // is not cancelled
	notify     func(string)
	requests   sync.WaitGroup
	stop       func() // renewing and sweeping
	holder     string // begins the text of its lease
	lease      string // its version
	lost       atomic.Bool
	saved      sync.Map // the small files that earlier runs left, by name
}

// openBucketDir takes the directory of a run, or a new one if run is empty.
func openBucketDir(ctx context.Context, root, run string, notify func(string)) (*bucketDir, error) {
	store, err := object.For(root)
	if err != nil {
		return nil, err
	}
	b := &bucketDir{store: store, root: object.Dir(root), name: runPrefix + run, ctx: context.WithoutCancel(ctx), notify: notify, holder: rand.Text()}
	renewal := runRenewal
	if run == "" {
		b.name, renewal = unnamedPrefix+strings.ToLower(rand.Text()[:12]), unnamedRenewal
	}
	if err := b.acquire(ctx); err != nil {
		return nil, fmt.Errorf("checkpoints in %s: %w", b.path(), err)
	}
	var background sync.WaitGroup
	open, cancel := context.WithCancel(b.ctx)
	b.stop = func() {
		cancel()
		background.Wait()
	}
	background.Go(func() { b.sweep(open) })
	background.Go(func() {
		for !b.lost.Load() && rpc.Sleep(open, renewal) == nil {
			b.lost.Store(errors.Is(b.renew(open), errInUse))
		}
	})
	if run != "" {
		if err := b.load(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("checkpoints in %s: %w", b.path(), err), b.close(false))
		}
	}
	return b, nil
}

func (b *bucketDir) path() string      { return b.root + b.name }
func (b *bucketDir) leasePath() string { return b.root + leaseDir + b.name }

// renew writes the lease, unless another program has since b.lease was learned.
func (b *bucketDir) renew(ctx context.Context) error {
	version, err := b.store.Put(ctx, b.leasePath(), []byte(b.holder+rand.Text()), b.lease)
	if errors.Is(err, object.ErrChanged) {
		var text []byte
		text, version, err = b.store.Get(ctx, b.leasePath())
		if errors.Is(err, fs.ErrNotExist) || err == nil && !strings.HasPrefix(string(text), b.holder) {
			b.lease = version
			return errInUse
		}
	}
	if err == nil {
		b.lease = version
	}
	return err
}

// acquire takes a lease that is free, or that nobody renews while it watches.
func (b *bucketDir) acquire(ctx context.Context) error {
	err := b.renew(ctx)
	if !errors.Is(err, errInUse) {
		return err
	}
	for waited := time.Duration(0); waited < runLease; waited += runRenewal / 2 {
		if err := rpc.Sleep(ctx, runRenewal/2); err != nil {
			return err
		}
		info, err := b.store.Stat(ctx, b.leasePath())
		switch {
		case errors.Is(err, fs.ErrNotExist):
			b.lease = ""
			return b.renew(ctx)
		case err != nil:
			return err
		case info.Version != b.lease:
			return errInUse
		}
	}
	return b.renew(ctx)
}

// sweep removes the directories of killed programs that had no name. It goes by the store's
// clock, which the program's own lease shows. What it misses, the next program finds.
func (b *bucketDir) sweep(ctx context.Context) {
	leases, _ := b.store.List(ctx, b.root+leaseDir)
	var now time.Time
	for _, lease := range leases {
		if lease.Path == b.leasePath() {
			now = lease.Modified
		}
	}
	for _, lease := range leases {
		name := strings.TrimPrefix(lease.Path, b.root+leaseDir)
		if strings.HasPrefix(name, unnamedPrefix) && now.Sub(lease.Modified) > unnamedLease && b.clear(ctx, b.root+name+"/") == nil {
			_ = b.store.Delete(ctx, lease.Path)
		}
	}
}

func (b *bucketDir) clear(ctx context.Context, prefix string) error {
	found, err := object.Survey(ctx, b.store, prefix)
	if err != nil {
		return err
	}
	return found.Remove(ctx, b.store)
}

func (b *bucketDir) load(ctx context.Context) error {
	dir := b.path() + "/"
	stages, err := b.store.List(ctx, dir+stagePrefix)
	if err != nil {
		return err
	}
	return object.Each(ctx, append(stages, object.Info{Path: dir + slotsName}), func(o object.Info) error {
		data, _, err := b.store.Get(ctx, o.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		b.saved.Store(strings.TrimPrefix(o.Path, dir), data)
		return err
	})
}

func (b *bucketDir) read(name string) []byte {
	data, _ := b.saved.Load(name)
	text, _ := data.([]byte)
	return text
}

func (b *bucketDir) write(name string, data []byte) error {
	b.requests.Go(func() {
		path := b.path() + "/" + name
		earlier, _ := b.store.Stat(b.ctx, path) // without one, there must be none
		if _, err := b.store.Put(b.ctx, path, data, earlier.Version); err != nil && !errors.Is(err, object.ErrChanged) {
			b.notify(fmt.Sprintf("%s was not saved, so a later run would reuse less: %v", path, err))
		}
	})
	return nil
}

// removeFiles removes a node's files. What it misses goes with the directory.
func (b *bucketDir) removeFiles(id plan.ID) {
	b.requests.Go(func() {
		found, _ := b.store.List(b.ctx, b.path()+"/"+wire.FilePrefix(id))
		_ = object.Contents{Objects: found}.Remove(b.ctx, b.store)
	})
}

func (b *bucketDir) close(remove bool) (err error) {
	b.requests.Wait()
	if b.stop(); b.lost.Load() {
		return nil // the directory is another program's now
	}
	if remove {
		err = b.clear(b.ctx, b.path()+"/")
	}
	if err == nil {
		err = b.store.Delete(b.ctx, b.leasePath())
	}
	if err != nil {
		return fmt.Errorf("checkpoints in %s: %w", b.path(), err)
	}
	return nil
}
