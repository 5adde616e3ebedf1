// Package cluster is a driver's side of a cluster. It keeps a session with each node, turns what
// happens there into the scheduler's events, and answers the executors' questions.
//
// Only its session says whether a node is alive. The coordinator is needed to learn of new
// nodes, and for nothing else. All state is guarded by the driver's Mu.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/sched"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/wire"
)

const (
	// patience is how long jobs wait when the cluster has no node that takes tasks.
	patience = 30 * time.Second
	// lateNodes is how long Connect waits for the other nodes once one is ready.
	lateNodes = 2 * time.Second
)

type cluster struct {
	driver  *driver.Driver
	config  driver.Cluster
	client  *rpc.Client
	program rpc.Program
	private []*node.Node
	storage *storage // nil if the nodes share none
	blobs   blobTable
	history history.Run // for report alone

	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	members    map[string]rpc.Member // by ID, as last listed
	tended     map[string]bool       // members that have a goroutine
	workers    map[sched.WorkerID]*worker
	lastWorker sched.WorkerID
	slots      int
	lastErr    error       // why a node was last lost or refused
	deserted   *time.Timer // runs while there are no slots
	caches     map[plan.ID]spool.Policy
	epoch      int64
}

// Connect attaches to the nodes of a cluster, which it first starts if it is a private one.
func Connect(ctx context.Context, d *driver.Driver, config driver.Cluster) (err error) {
	c := &cluster{driver: d, config: config, tended: map[string]bool{},
		workers: map[sched.WorkerID]*worker{}, caches: map[plan.ID]spool.Policy{}}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	d.Scheduler.SetBackups(!config.NoBackups)
	d.SetWorkers(c)
	if config.Workers == 0 { // private nodes serve no page
		d.Watch(c.report)
	}
	c.announcePlugins()
	defer func() {
		if err != nil {
			_ = c.Close(false) // the first error says more
		}
	}()
	c.program = rpc.Program{ID: d.ID(), Name: filepath.Base(os.Args[0])}
	c.program.Dir, _ = os.Getwd() // without one, executors stay in their own
	if c.program.Binary, err = binaryPath(); err != nil {
		return err
	}
	members, err := c.find(ctx)
	if err != nil {
		return err
	}
	if c.storage, err = openStorage(ctx, c.config, members, d.Notify); err != nil {
		return err
	}
	if err := c.attachAll(ctx, members); err != nil {
		return err
	}
	if config.Workers == 0 {
		d.Home = c.home
	}
	c.wg.Go(func() { c.client.Watch(c.ctx, c.config.Address, func(members []rpc.Member) { c.list(members, nil) }) })
	c.wg.Go(c.reportDemand)
	return nil
}

func (c *cluster) home() (addresses []string, token string) {
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	addresses = []string{c.config.Address}
	for _, m := range c.members {
		addresses = append(addresses, m.Address)
	}
	return addresses, c.config.Token
}

func binaryPath() (string, error) {
	if runtime.GOOS == "linux" {
		return rpc.RunningBinary, nil
	}
	return os.Executable()
}

func (c *cluster) find(ctx context.Context) (members []rpc.Member, err error) {
	if c.config.Workers > 0 {
		err = c.startPrivate()
	} else if c.config.Token == "" {
		c.config.Token, err = rpc.FindToken(c.config.Address)
	}
	if err == nil {
		c.client, err = rpc.NewClient(c.config.Token)
	}
	if err != nil {
		return nil, err
	}
	c.client.Through(c.config.Address)
	return c.client.Members(ctx, c.config.Address)
}

// startPrivate starts nodes in this process, which share the machine. Executors are processes
// of their own, as on any cluster.
func (c *cluster) startPrivate() error {
	n := c.config.Workers
	config := node.Config{Listen: "127.0.0.1:0", Slots: max(c.config.Slots/n, 1), Memory: cmp.Or(c.config.Memory, c.driver.Budget/int64(n))}
	for range n {
		started, err := node.Start(config)
		if err != nil {
			return fmt.Errorf("starting a local node: %w", err)
		}
		c.private = append(c.private, started)
		config.Join, config.Token = c.private[0].Address(), c.private[0].Token()
	}
	c.config.Address, c.config.Token = config.Join, config.Token
	return nil
}

// attachAll waits for the first session, and a little for the others, so that the first
// job is planned for all of them.
func (c *cluster) attachAll(ctx context.Context, members []rpc.Member) error {
	tried := make(chan error, len(members))
	var late <-chan time.Time
	var failure error
	for range c.list(members, tried) {
		select {
		case err := <-tried:
			if failure = cmp.Or(failure, err); err == nil && late == nil {
				late = time.After(lateNodes)
			}
		case <-late:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if late == nil && (c.ceiling() == 0 || failure != nil && !errors.Is(failure, rpc.ErrUnreachable)) {
		return cmp.Or(failure, errors.New("the cluster has no node that takes tasks"))
	}
	return nil
}

// list starts to tend the members that are new, and returns their number. Each sends the
// outcome of its first attempt to tried, unless that is nil.
func (c *cluster) list(members []rpc.Member, tried chan<- error) (added int) {
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	c.members = map[string]rpc.Member{}
	for _, m := range members {
		if c.members[m.ID] = m; !c.tended[m.ID] && !m.Draining && m.Slots > 0 {
			c.tended[m.ID] = true
			added++
			c.wg.Go(func() { c.tend(m, tried) })
		}
	}
	return added
}

// tend keeps a session with a node for as long as it is a member.
func (c *cluster) tend(m rpc.Member, tried chan<- error) {
	for pause := rpc.RetryInterval; ; pause = min(2*pause, 2*time.Second) {
		w, err := c.attach(m)
		if tried != nil {
			tried <- err
			tried = nil
		}
		if err == nil {
			pause, err = rpc.RetryInterval, w.serve()
		}
		c.driver.Mu.Lock()
		c.lastErr = fmt.Errorf("node %s: %w", m.Address, err)
		refused := errors.Is(err, rpc.ErrRefused) || errors.Is(err, rpc.ErrVersion)
		if refused && len(c.workers) > 0 {
			c.driver.Notify(c.lastErr.Error())
		}
		c.driver.Mu.Unlock()
		if refused || rpc.Sleep(c.ctx, pause) != nil || !c.stillTends(m.ID) {
			return
		}
	}
}

func (c *cluster) stillTends(id string) bool {
	c.driver.Mu.Lock()
	defer c.driver.Mu.Unlock()
	if m, listed := c.members[id]; !listed || m.Draining {
		delete(c.tended, id)
	}
	return c.tended[id]
}

// addSlots keeps count of the slots, and fails jobs that have waited too long for any.
func (c *cluster) addSlots(n int) {
	if c.slots += n; c.deserted != nil {
		c.deserted.Stop()
	}
	if c.slots == 0 && c.ctx.Err() == nil {
		c.deserted = time.AfterFunc(patience, func() {
			c.driver.Mu.Lock()
			defer c.driver.Mu.Unlock()
			if c.slots == 0 && c.ceiling() > 0 {
				c.addSlots(0) // reportDemand has more patience
			} else if c.slots == 0 {
				c.driver.FailJobs(fmt.Errorf("the cluster has had no node to run tasks for %v: %w",
					patience, cmp.Or(c.lastErr, errors.New("all are draining"))))
				c.addSlots(0)
			}
		})
	}
}

// Slots counts those that would come, since a job that is planned for few never asks for more.
func (c *cluster) Slots() int {
	slots := max(c.slots, c.ceiling())
	if c.storage != nil {
		return c.storage.planningSlots(slots)
	}
	return slots
}

func (c *cluster) tellAll(order wire.Order) {
	data := wire.Encode(order)
	for _, w := range c.workers {
		w.send(rpc.Frame{Kind: rpc.Message, Data: data})
	}
}

func (c *cluster) Drop(id plan.ID) {
	c.epoch++
	c.tellAll(wire.Order{Drop: id})
	c.storage.remove(id)
}

func (c *cluster) EnableCache(id plan.ID, policy spool.Policy) { c.caches[id] = policy }

func (c *cluster) DisableCache(id plan.ID) {
	if _, enabled := c.caches[id]; enabled {
		delete(c.caches, id)
		c.tellAll(wire.Order{Disable: id})
		c.storage.keep(id)
	}
}

func (c *cluster) Forget(id plan.ID) { c.storage.forget(id) }

func (c *cluster) Close(done bool) error {
	c.saveProfiles()
	c.driver.Mu.Lock()
	c.cancel()
	c.addSlots(0)
	c.driver.Mu.Unlock()
	c.wg.Wait()
	if c.client != nil {
		c.client.Close()
	}
	errs := []error{c.storage.close(done, c.driver.Notify)}
	for _, n := range c.private {
		errs = append(errs, n.Close())
	}
	return errors.Join(errs...)
}
