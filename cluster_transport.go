//go:build brasa_cluster

package brasa

import (
	"github.com/brasa-engine/brasa/internal/transport"

	// Generated code imports it, so go mod vendor must see it.
	_ "github.com/brasa-engine/brasa/lifted"
)

// brasa build sets the tag. Other builds stay small and quick without gRPC.
func init() { transport.Link() }
