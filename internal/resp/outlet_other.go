//go:build !unix

package resp

import "net"

// tryWriter leaves all writing to the drainer.
func tryWriter(net.Conn) func([]byte) int { return func([]byte) int { return 0 } }
