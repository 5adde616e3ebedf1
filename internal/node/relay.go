package node

import (
	"fmt"
	"net"
	"slices"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// serveRelay connects a client that can reach only this node to another member, and to nothing else.
func (n *Node) serveRelay(s *rpc.Stream, address string) error {
	if members, _ := n.roster.get(); address != n.self.Address && !slices.ContainsFunc(members, at(address)) {
		return fmt.Errorf("%w: %s is not a member", rpc.ErrUnreachable, address)
	}
	conn, err := (&net.Dialer{Timeout: n.config.Timeout}).DialContext(s.Context(), "tcp", address)
	if err != nil {
		return fmt.Errorf("%w: %w", rpc.ErrUnreachable, err)
	}
	_ = s.Put(true) // if the call has ended, Splice finds that
	rpc.Splice(s, conn)
	return nil
}
