//go:build !linux

package brasatest

import (
	"syscall"

	"github.com/brasa-engine/brasa/internal/node"
)

// nodeAttributes gives a node its own process group, which the system wakes if it is frozen when
// the test's process dies.
func nodeAttributes() *syscall.SysProcAttr { return node.OwnGroup() }
