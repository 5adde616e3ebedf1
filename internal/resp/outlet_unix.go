//go:build unix

package resp

import (
	"net"
	"syscall"
)

// tryWriter returns a function that writes what the socket takes at once. It leaves errors for
// the ordinary write of the rest to find.
func tryWriter(socket net.Conn) func([]byte) int {
	var raw syscall.RawConn
	if s, ok := socket.(syscall.Conn); ok {
		raw, _ = s.SyscallConn()
	}
	if raw == nil {
		return func([]byte) int { return 0 }
	}
	var data []byte
	var n int
	write := func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, n = p, 0
		_ = raw.Write(write)
		data = nil
		return max(n, 0)
	}
}
