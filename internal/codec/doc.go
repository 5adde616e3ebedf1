// Package codec turns Go values into bytes and back, into ordered keys, and into deep copies.
//
// A type is compiled once, with reflection, into two lists of operations over raw memory: one for its value
// encoding and one for its key encoding. A [Coder] runs them. The generic layer only puts a value at a known
// address, because it is compiled again for every row type of every program.
//
// What always holds:
//   - An encoding contains no address, so any process that runs the same binary can read it. It is not a format
//     for other binaries or architectures.
//   - A decoded value shares no memory with its input, and no mutable memory with another value. Only
//     [Coder.Lend] reuses memory, which its caller gives it.
//   - Two values are the same key if and only if their keys are bytes.Equal, and bytes.Compare is their order.
//   - A value encoding follows from the value alone: padding is zero and map entries are sorted. Unlike a key, it
//     tells 0 from -0, and one zone from another.
//   - Values are trees. A pointer that is reached twice is copied twice, and a cycle is an error.
//   - Every failure is a panic with an [*Error], after which the Coder is still usable. Decoding allocates in
//     proportion to the length of its input, whatever the input holds.
package codec
