package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/soak/testbed"
)

// An event is a line that a driver, or one of its tasks, prints for the benchmark.
type event struct {
	Kind eventKind
	// Number is that of a round or a partition, and Node the process of the node that ran a task.
	Number, Node int
	Seconds      float64
	// Values and Tasks come with the result.
	Values []float64
	Tasks  brasa.TaskCounts
}

type eventKind int

const (
	ready         eventKind = iota // the driver waits for a line on its input
	roundEnded                     // of kmeans
	partitionRead                  // from the input files
	taskEnded
	result
)

func announce(e event) error { return json.NewEncoder(os.Stdout).Encode(e) }

// A program is the driver's side of a case.
type program func(ctx context.Context, e *brasa.Engine, args []string) (event, error)

// drive runs a program once every executor has started and the benchmark has had its say.
func drive(name string, args []string) {
	programs := map[string]program{"kmeans": kmeans, "wait": waitingJobs, "empty": emptyJobs}
	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
		run := programs[name]
		if run == nil {
			return fmt.Errorf("there is no driver %q", name)
		}
		if err := errors.Join(emptyJob(ctx, e), announce(event{Kind: ready})); err != nil {
			return err
		}
		if _, err := fmt.Scanln(new(string)); err != nil {
			return err
		}
		before := e.Tasks()
		last, err := run(ctx, e, args)
		if err != nil {
			return err
		}
		last.Kind, last.Tasks = result, e.Tasks()
		last.Tasks.Launched -= before.Launched
		last.Tasks.Backups -= before.Backups
		return announce(last)
	})
}

// watch runs a driver to its end, shows its events to observe, and returns its result.
func (b *benchmark) watch(ctx context.Context, env, args []string, observe func(event) error) (last event, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.limit, fmt.Errorf("no result in %v: %w", b.limit, testbed.ErrHang))
	defer cancel()
	p, err := b.bed.Driver(env, append([]string{b.binary, "-driver"}, args...)...)
	for err == nil {
		var e event
		if err = p.Receive(ctx, &e); err == nil {
			err = observe(e)
		}
		switch {
		case err != nil:
		case e.Kind == ready:
			err = p.Send("go")
		case e.Kind == result:
			last = e
		}
	}
	if errors.Is(err, io.EOF) && last.Kind == result {
		return last, nil
	}
	return last, err
}

// extraTasks is the row for the share of backups in runs where no node was slow.
func extraTasks(name string, results []event) {
	var launched, backups int
	for _, r := range results {
		launched, backups = launched+r.Tasks.Launched, backups+r.Tasks.Backups
	}
	share := 100 * float64(backups) / float64(launched-backups)
	row(name, "backup tasks with no node slow, in all runs",
		fmt.Sprintf("%d on %d, %.1f%%", backups, launched-backups, share), goal("under 5%", share < 5))
}
