package driver

import (
	"bytes"
	"context"
	"runtime"
	"sync"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/sched"
)

// streamJobs bounds the jobs of a stream, each of which costs a look at the whole stage.
const streamJobs = 256

// Stream visits the blocks of all partitions in order while they are computed, until visit
// returns false. Each run of partitions is a job of its own, and only as many run ahead of the
// reader as there are slots.
func (d *Driver) Stream(ctx context.Context, q Query, visit func(block []byte) bool) error {
	defer runtime.KeepAlive(q.Ref)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	root := d.root(q)
	root.Parts, root.Reads = min(root.Parts, streamJobs), plan.Blocks
	if err := d.workers.Prepare(root); err != nil {
		return err
	}
	window := d.Slots()
	var ahead []*stream
	for next := 0; next < root.Parts || len(ahead) > 0; ahead = ahead[1:] {
		for ; next < root.Parts && len(ahead) < window; next++ {
			s := &stream{
				blocks: make(chan []byte, min(d.Budget/16/int64(window), 16<<20)/exec.RowBlock),
				done:   make(chan error, 1),
			}
			ahead = append(ahead, s)
			submit := sched.Submit{Root: root, Parts: []int{next}, Unmetered: true}
			jobs.Go(func() { s.done <- d.run(ctx, submit, s) })
		}
		if more, err := ahead[0].drain(ctx, visit); !more {
			return err
		}
	}
	return nil
}

// A stream passes one partition's blocks from its task to the reader.
type stream struct {
	blocks chan []byte
	done   chan error

	// An attempt on a lost worker may still be sending when the next one starts.
	mu   sync.Mutex
	sent int // blocks, over all attempts
}

func (s *stream) attempt(ctx context.Context, _ int) (func([]byte) error, func(bool) error) {
	number := 0
	return func(block []byte) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if number++; number <= s.sent {
			return nil
		}
		// A large block is followed by nils, so that the channel bounds bytes and not blocks.
		next := bytes.Clone(block)
		for range max(len(block)/exec.RowBlock, 1) {
			select {
			case s.blocks <- next:
				next, s.sent = nil, number
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}, func(bool) error { return nil }
}

func (s *stream) drain(ctx context.Context, visit func([]byte) bool) (more bool, err error) {
	for done := s.done; done != nil || len(s.blocks) > 0; {
		select {
		case err = <-done:
			done = nil
		case block := <-s.blocks:
			if ctx.Err() != nil {
				return false, context.Cause(ctx)
			}
			if block != nil && !visit(block) {
				return false, nil
			}
		}
	}
	return err == nil, err
}
