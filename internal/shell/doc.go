// Package shell is brasa shell: it reads Go, compiles each input as a package, and has a host process
// load and run it as a plugin. The host is the driver, and its copies are the executors.
//
// An input is first checked as it was typed, in a scope that has what earlier ones declared. That
// finds the mistakes, and marks which symbol each name means. The marks give two texts: a package for
// the compiler, and a part of the program that :save writes. In the package, variables are package
// variables without initialisers, statements are a function that only the driver calls, and unexported
// names have a prefix that exports them.
//
// What always holds:
//   - A line runs once, in the driver. Loading it runs none of its code.
//   - A name keeps the meaning that it had when it was typed. Declaring it again makes a new symbol.
//   - An input that does not compile, or does not reach its end, declares nothing.
//   - A package imports only the lines that it names, so its cost does not grow with the session.
package shell
