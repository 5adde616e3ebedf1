// Package ship carries value graphs, with their functions and the package variables that
// those reach, between processes of one binary.
//
// Types and functions travel as offsets into the binary, or into a plugin that every process has
// loaded in the same order with [LoadPlugin]. A closure travels if it carries a
// record of what it captured: [Closure] and [Method] attach one in lifted code, and [With]
// anywhere. Package lift describes the program's own code in [Node]s, from which Encode
// learns what a function reads and writes.
//
// What always holds:
//   - A value arrives equal, with its cycles and the identity of its pointers, or Encode
//     returns a [*Refusal]. Slices arrive without spare capacity and times without a
//     monotonic reading.
//   - An encoding holds no address, so equal values have equal hashes in every run.
//   - A part refers to nothing outside itself, so every graph that names it can share one
//     decoded copy. Decoded data is therefore read-only, which [Value.Changed] checks.
//   - Encodings are trusted, as the binary is. The decoder checks hashes, lengths and
//     bounds, but cannot tell that an offset within the types is the start of one.
//
// All that depends on the runtime's internals is in image.go, record.go and once.go.
package ship
