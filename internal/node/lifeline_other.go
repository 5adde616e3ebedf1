//go:build !linux

package node

import "os"

// killOnHangUp needs Linux. Elsewhere an executor exits when its link ends.
func killOnHangUp(*os.File, int) {}
