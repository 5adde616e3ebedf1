package brasa

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/ship"
)

// maxWorkers bounds a private cluster, whose executors are all processes of this machine.
const maxWorkers = 256

// Workers runs tasks on a private cluster of n executors on this machine, or in this process if
// n is 0. The default is BRASA_WORKERS.
func Workers(n int) Option {
	return func(s *settings) { s.cluster.Workers, s.cluster.Address = n, "" }
}

// Cluster runs tasks on the cluster that the node at address belongs to. The default is
// BRASA_CLUSTER.
func Cluster(address string) Option {
	return func(s *settings) { s.cluster.Workers, s.cluster.Address = 0, address }
}

// Token sets the cluster's token. The default is BRASA_TOKEN, or the one that a node of this
// user has stored.
func Token(token string) Option { return func(s *settings) { s.cluster.Token = token } }

// Checkpoints sets a directory that the driver and all nodes share, for [Dataset.Checkpoint],
// long loops and [Resume]. The default is BRASA_CHECKPOINTS. Nodes on this machine need none.
func Checkpoints(dir string) Option { return func(s *settings) { s.cluster.Checkpoints = dir } }

// Resume names the run. Its finished stages are saved until it succeeds, and a later run of that
// name reuses those whose binary, captured values and input files are the same. With no cluster
// named it starts a private one. The default is BRASA_RESUME.
func Resume(name string) Option { return func(s *settings) { s.cluster.Resume = name } }

// BackupTasks tells whether a straggling task may get a twin on another node. The default is
// yes, unless BRASA_BACKUP_TASKS is 0.
func BackupTasks(on bool) Option { return func(s *settings) { s.cluster.NoBackups = !on } }

func clusterEnvironment() (c driver.Cluster, err error) {
	c.Address, c.Resume, c.Checkpoints = os.Getenv("BRASA_CLUSTER"), os.Getenv("BRASA_RESUME"), os.Getenv("BRASA_CHECKPOINTS")
	if text := os.Getenv("BRASA_WORKERS"); text != "" {
		if c.Workers, err = strconv.Atoi(text); err != nil {
			return c, fmt.Errorf("BRASA_WORKERS: %q is not a number", text)
		}
	}
	if c.NoBackups, err = turnedOff("BRASA_BACKUP_TASKS"); err == nil {
		c.NetworkOnly, err = turnedOff("BRASA_LOCAL_READS")
	}
	return c, err
}

func turnedOff(variable string) (bool, error) {
	text := os.Getenv(variable)
	on, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, fmt.Errorf("%s: %q is neither 0 nor 1", variable, text)
	}
	return err == nil && !on, nil
}

// connector returns how to reach the cluster that the settings name, or nil for none.
func (s settings) connector(ctx context.Context) (func(*driver.Driver) error, error) {
	c := s.cluster
	if c.Slots = s.slots; c.Resume != "" && c.Address == "" && c.Workers == 0 {
		c.Workers = 1
	}
	switch {
	case c.Workers < 0 || c.Workers > maxWorkers:
		return nil, fmt.Errorf("%d workers: the number must be from 0 to %d", c.Workers, maxWorkers)
	case c.Workers == 0 && c.Address == "":
		return nil, nil
	case c.Workers > 0 && c.Address != "":
		return nil, errors.New("both BRASA_WORKERS and BRASA_CLUSTER are set: choose one")
	case driver.Connect == nil || !ship.Lifted():
		return nil, errors.New("this binary can run in one process only: for a cluster, build it with `brasa build` " +
			"or use `brasa run`, so that its functions can travel")
	}
	return func(d *driver.Driver) error { return driver.Connect(ctx, d, c) }, nil
}

// With returns build(env). On a cluster only env travels, and each executor calls build once. So
// a function can have a set-up of its own in each process, such as a connection pool.
func With[E, F any](env E, build func(E) F) F { return ship.With(env, build) }

// A Broadcast is a value that every task can read.
type Broadcast[T any] struct{ frozen *ship.Frozen[T] }

// Broadcast takes a copy of value for tasks to read, and not to change. Any large value that a
// function captures crosses the network once for each node, but is read again by each action
// to see whether it changed. A Broadcast is read once.
func (e *Engine) Broadcast[T any](value T) Broadcast[T] { return Broadcast[T]{ship.Freeze(value)} }

// Value returns the value.
func (b Broadcast[T]) Value() T { return b.frozen.Value() }

// TaskCounts tells how many tasks an engine has run.
type TaskCounts struct {
	// Launched counts all attempts. Of those, Backups were twins of stragglers, Failed ended in an
	// error, and Recomputed made again what a failure had lost.
	Launched, Backups, Failed, Recomputed int
}

// Tasks counts the engine's tasks so far.
func (e *Engine) Tasks() TaskCounts {
	e.driver.Mu.Lock()
	defer e.driver.Mu.Unlock()
	return TaskCounts(e.driver.Scheduler.Stats())
}
