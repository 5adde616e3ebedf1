// Package lift rewrites a program's source so that its functions can run in executors.
//
// It wraps each function literal that captures variables, and each method value, in a call
// that records them. It registers the package variables that may differ between processes,
// describes what every function reads and writes as [ship.Node]s, and makes main or TestMain
// call lifted.Start first.
//
//	Filter(func(s string) bool { return s > least })
//	Filter(lifted.Func(func(s string) bool { return s > least }, "key", &least))
//
// What always holds:
//   - In one process the rewritten program does what the original does. No function's body
//     is changed, except by wrapping what it contains.
//   - Every line keeps its number: text is inserted within lines, or after the last.
//   - A wrong guess costs speed or gives a refusal, never another answer. A closure that is
//     not wrapped cannot be encoded, and a write that is missed is found by ship's watch.
//   - The output depends only on the input. The package runs no command and writes no file.
package lift
