package daemon

import (
	"cmp"
	"fmt"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/store"
)

// divideMemory fills in the budgets that were not given, so that together they fit.
func (c *Config) divideMemory() error {
	total := cmp.Or(c.TotalMemory, host.Memory())
	left := total
	if !c.NoStore {
		share := total / 4
		if !c.Node.NoTasks {
			share = min(share, store.DefaultMemory)
		}
		c.Store.Memory = cmp.Or(c.Store.Memory, share)
		if left -= c.Store.Memory + c.Store.Memory/8; left <= 0 {
			return fmt.Errorf("--store-memory %s and its logs do not fit in the node's %s", host.FormatSize(c.Store.Memory), host.FormatSize(total))
		}
		if c.OwnsProcess {
			mem.HugeHeap(c.Store.Memory * 2)
			host.PaceHeap(c.Store.Memory / 8)
		}
	}
	c.Node.Memory = cmp.Or(c.Node.Memory, min(total/2, left/4*3))
	return nil
}
