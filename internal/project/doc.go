// Package project creates, builds and runs Brasa programs with the user's Go
// toolchain.
//
// Go alone decides what to compile, and Go's diagnostics reach the user
// unchanged. No file of the user's is modified, apart from the output named to
// [Build]: lifted source is kept in the user's cache, and given to Go as an overlay.
package project

import "fmt"

// ExitError asks for an exit status and no message: the cause has been printed
// already, by Go or by the program, or it was a signal.
type ExitError struct {
	Status int
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Status) }
