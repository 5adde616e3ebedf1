// Package resp serves the store to Redis clients.
package resp

import (
	"log/slog"
	"net"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// Config describes a server.
type Config struct {
	Router *router.Router
	Gate   *rpc.Gate
	// View returns the node's ID and its map, or 0 and nil on a node that stores nothing.
	View func() (self proto.NodeID, m *proto.Map)
	// AllowClear admits the data token without TLS from beyond loopback.
	AllowClear bool
	Log        *slog.Logger
}

// A Server holds a node's two ports.
type Server struct{ proxy, cluster net.Listener }

// Serve takes over both listeners.
func Serve(proxy, cluster net.Listener, _ Config) *Server { return &Server{proxy, cluster} }

// Close closes the ports.
func (s *Server) Close() {
	_ = s.proxy.Close()
	_ = s.cluster.Close()
}
