package kv

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// counterParts is fixed, so that every reader finds what every writer added.
const counterParts = 16

// A Counter is one hot number that is spread over the keys NAME#0 to NAME#15, and so over the
// shards of a hash or salted collection. Adding writes one of them, and reading gathers all.
type Counter struct {
	collection *Collection[string, int64]
	parts      []string
	err        error
}

// Counter returns a spread counter in a collection. It starts at 0.
func (c *Client) Counter(collection, name string) *Counter {
	counter := &Counter{collection: c.Collection[string, int64](collection)}
	for i := range counterParts {
		counter.parts = append(counter.parts, fmt.Sprint(name, "#", i))
	}
	if proto.Tag([]byte(name)) != nil {
		counter.err = fmt.Errorf("%w: the braces in %.100q would keep the counter in one shard", ErrInvalid, name)
	}
	return counter
}

// Add adds n.
func (c *Counter) Add(ctx context.Context, n int64) error {
	if c.err != nil {
		return c.err
	}
	_, err := c.collection.Add(ctx, c.parts[rand.N(counterParts)], n)
	return err
}

// Value returns the sum. It has every Add that returned before it began, and some of those
// that run meanwhile.
func (c *Counter) Value(ctx context.Context) (int64, error) {
	if c.err != nil {
		return 0, c.err
	}
	parts, err := c.collection.GetMany(ctx, c.parts...)
	var sum big.Int
	for _, part := range parts {
		sum.Add(&sum, big.NewInt(part.Value))
	}
	if !sum.IsInt64() {
		return 0, fmt.Errorf("the sum of %.100q and its other parts is %w", c.parts[0], ErrNotInteger)
	}
	return sum.Int64(), err
}

// Delete removes the counter's keys.
func (c *Counter) Delete(ctx context.Context) error {
	batch := c.collection.Batch()
	for _, part := range c.parts {
		batch.Delete(part)
	}
	return batch.Apply(ctx)
}
