// Package lifted is imported by the code that brasa build generates, and by nothing else. It
// may change in any release.
//
// Its functions change nothing about how a program runs in one process. They record what
// executors need in order to run its functions.
package lifted

import "github.com/brasa-engine/brasa/internal/ship"

func init() { ship.Expect() }

// Func returns the function literal f, which captures the variables that are pointed to.
func Func[F any](f F, key string, captured ...any) F { return ship.Closure(f, key, captured) }

// Method returns the method value bind(receiver).
func Method[R, F any](receiver R, key string, bind func(R) F) F {
	return ship.Method(receiver, key, bind)
}

// Package registers the description of a package.
func Package(description string) { ship.Register(description) }

// Var registers a package variable.
func Var(key string, pointer any) { ship.Variable(key, pointer) }

// Start is called after all packages are initialised, and before main or the tests. In an
// executor it does not return.
func Start() { ship.Start() }
