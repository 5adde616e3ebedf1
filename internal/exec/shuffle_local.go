package exec

import (
	"errors"
	"sync"

	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/spool"
)

// localShuffles keeps map output in spools, so in memory while it fits.
type localShuffles struct {
	store *spool.Store

	mu       sync.Mutex
	shuffles map[plan.ID]*localShuffle
}

type localShuffle struct {
	group   *spool.Group
	outputs map[int]*localOutput
}

// A localOutput is what one map task wrote. Once it is finished, partition p's blocks are
// those numbered blocks[starts[p]:starts[p+1]].
type localOutput struct {
	spool          *spool.Spool
	owners         []int32 // until then, each block's partition
	starts, blocks []int32
	written        Written
	publish        func() Written // nil once it was called
}

func (l *localShuffles) Create(t *Task, n *plan.Node, index int) MapOutput {
	l.mu.Lock()
	defer l.mu.Unlock()
	shuffle := l.shuffles[n.ID]
	if shuffle == nil {
		shuffle = &localShuffle{l.store.NewGroup(spool.MemoryAndDisk), map[int]*localOutput{}}
		l.shuffles[n.ID] = shuffle
	}
	out := &localOutput{spool: shuffle.group.New().Metered(&t.Spilled)}
	out.publish = func() Written {
		l.mu.Lock()
		defer l.mu.Unlock()
		// The first attempt to get here wins, so that readers never see two versions.
		if shuffle.outputs[index] == nil {
			shuffle.outputs[index] = out
		}
		if shuffle.outputs[index] != out || l.shuffles[n.ID] != shuffle {
			out.spool.Drop()
		}
		return shuffle.outputs[index].written
	}
	return out
}

func (out *localOutput) Append(part int, block []byte) error {
	out.owners = append(out.owners, int32(part))
	return out.spool.Append(block)
}

func (out *localOutput) Finish(written Written) (Written, error) {
	if err := out.spool.Seal(); err != nil {
		return written, err
	}
	// A counting sort. Filling moves starts[p+1] from the start of p to its end.
	out.starts, out.blocks = make([]int32, len(written.Sizes)+2), make([]int32, len(out.owners))
	for _, part := range out.owners {
		out.starts[part+2]++
	}
	for part := range written.Sizes {
		out.starts[part+2] += out.starts[part+1]
	}
	for i, part := range out.owners {
		out.blocks[out.starts[part+1]] = int32(i)
		out.starts[part+1]++
	}
	publish := out.publish
	out.written, out.owners, out.publish = written, nil, nil
	return publish(), nil
}

func (out *localOutput) Discard() {
	if out.publish != nil {
		out.spool.Drop()
	}
}

func (l *localShuffles) output(t *Task, n *plan.Node, index int) *localOutput {
	l.mu.Lock()
	var out *localOutput
	if shuffle := l.shuffles[n.ID]; shuffle != nil {
		out = shuffle.outputs[index]
	}
	l.mu.Unlock()
	if out == nil {
		t.Missing(n, index, false, errors.New("it is not stored"))
	}
	return out
}

func (l *localShuffles) Size(t *Task, n *plan.Node) (records, bytes int64) {
	for index := range n.Maps {
		written := l.output(t, n, index).written
		records, bytes = records+written.Records, bytes+written.Bytes()
	}
	return records, bytes
}

func (l *localShuffles) Read(t *Task, n *plan.Node, first, end int, visit func([]byte)) {
	for index := range n.Maps {
		out := l.output(t, n, index)
		err := out.read(first, end, visit)
		if errors.Is(err, spool.ErrDamaged) {
			l.dropOutput(n.ID, index, out)
			t.Missing(n, index, false, err)
		}
		t.Check(err)
	}
}

func (out *localOutput) read(first, end int, visit func([]byte)) error {
	blocks := out.blocks[out.starts[first]:out.starts[end]]
	if len(blocks) == 0 {
		return nil
	}
	reader := out.spool.Open()
	if reader == nil {
		return spool.ErrDamaged // another task found it so
	}
	defer reader.Close()
	for _, i := range blocks {
		block, err := reader.Block(int(i))
		if err != nil {
			return err
		}
		visit(block)
	}
	return nil
}

func (l *localShuffles) dropOutput(id plan.ID, index int, out *localOutput) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if shuffle := l.shuffles[id]; shuffle != nil && shuffle.outputs[index] == out {
		delete(shuffle.outputs, index)
	}
	out.spool.Drop()
}

func (l *localShuffles) Drop(id plan.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if shuffle := l.shuffles[id]; shuffle != nil {
		for _, out := range shuffle.outputs {
			out.spool.Drop()
		}
		delete(l.shuffles, id)
	}
}
