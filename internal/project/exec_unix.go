//go:build unix

package project

import (
	"fmt"
	"os"
	"syscall"
)

// execute replaces this process with the program. With no parent in between,
// nothing has to be forwarded and a signal arrives exactly once. The binary's
// lock is close-on-exec, so it needs no call to release it.
func execute(binary string, args []string, _ func()) error {
	err := syscall.Exec(binary, append([]string{binary}, args...), os.Environ())
	return fmt.Errorf("starting %s: %w", binary, err)
}
