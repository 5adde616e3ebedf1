package cluster

import (
	"os"

	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/wire"
)

// announcePlugins has executors load each plugin as soon as the driver has, and so before any task
// that could need it. A process that loads plugins has one cluster.
func (c *cluster) announcePlugins() {
	if ship.OpenPlugin == nil {
		return
	}
	ship.PluginLoaded.Store(new(func() {
		c.driver.Mu.Lock()
		defer c.driver.Mu.Unlock()
		for _, w := range c.workers {
			w.tellPlugins()
		}
	}))
}

func (w *worker) tellPlugins() {
	var order wire.Order
	for _, p := range ship.Plugins() {
		order.Plugins = append(order.Plugins, p.Hash)
	}
	if order.Plugins != nil {
		w.tell(0, order)
	}
}

// answerPlugin puts the plugin with a hash in reply, and reports whether there is one.
func answerPlugin(hash ship.Hash, reply *wire.Reply) bool {
	for _, p := range ship.Plugins() {
		if p.Hash == hash {
			var err error
			if reply.Blob, err = os.ReadFile(p.Path); err != nil {
				reply.Err = err.Error()
			}
			return true
		}
	}
	return false
}
