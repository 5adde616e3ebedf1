// Package host tells how much memory this process may use, and reads and
// prints sizes in bytes.
//
// It never fails for want of information: a limit that cannot be read is no limit.
package host

import "math"

const (
	unlimited = math.MaxInt64

	// assumedMemory stands in on a system that will not say how much it has.
	assumedMemory = 2 << 30
)

// Memory returns the smaller of the machine's memory and the limit of the
// container that this process runs in, in bytes. It is always positive.
func Memory() int64 {
	machine := machineMemory()
	if machine <= 0 {
		machine = assumedMemory
	}
	return min(machine, containerLimit())
}
