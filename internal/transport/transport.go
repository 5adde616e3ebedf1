// Package transport gives a binary the two ends of a cluster session. Only binaries that import it
// link gRPC.
package transport

import (
	"github.com/brasa-engine/brasa/internal/cluster"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/executor"
	"github.com/brasa-engine/brasa/internal/ship"
)

// Link lets the binary drive a cluster, and serve as an executor, from [ship.Start] on.
func Link() { driver.Connect, ship.Entry = cluster.Connect, executor.Main }

// Start is Link and [ship.Start] for a binary that was not lifted. In an executor it does not
// return. Such a binary's functions travel only if they capture nothing or come from With, and
// its package variables do not travel at all.
func Start() {
	Link()
	ship.Start()
}
