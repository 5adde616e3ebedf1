package codec

import (
	"fmt"
	"reflect"
)

// Error is the value that this package panics with, and the type of [Type.Err].
type Error struct {
	Type    string // the Go type that was being coded
	Reason  string
	Corrupt bool // the input bytes are at fault, rather than the value or its type
}

func (e *Error) Error() string {
	if e.Corrupt {
		return fmt.Sprintf("cannot decode %s: corrupt input: %s", e.Type, e.Reason)
	}
	return fmt.Sprintf("cannot carry %s: %s", e.Type, e.Reason)
}

func newError(t reflect.Type, format string, args ...any) *Error {
	return &Error{Type: t.String(), Reason: fmt.Sprintf(format, args...)}
}

// The constructors below stay out of line so that the checks that use them can be inlined.

//go:noinline
func (t *Type) corrupt(reason string) *Error {
	return &Error{Type: t.rtype.String(), Reason: reason, Corrupt: true}
}

//go:noinline
func (t *Type) truncated() *Error { return t.corrupt("it ends inside a value") }
