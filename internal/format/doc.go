// Package format turns input files into records. It lists the files, cuts them into
// partitions, and reads a piece of one as lines, JSON Lines, CSV, records of one size
// or a whole file.
//
// What always holds:
//
//   - Partitions are a function of the input, never of the machine.
//   - A piece owns the records that start in it, so every way of cutting a file gives
//     the same records, and pieces may be read in any order, concurrently or again.
//   - Memory behind an emitted string is never written again. It is a buffer of at most
//     64 KiB, or holds one longer record.
//   - Input that is truncated, changed, malformed or ambiguous is an error that names
//     the file, never a shorter or a guessed result.
//   - emit may panic: readers hold no lock while it runs, and release their files.
//
// Generic functions are compiled into every program, so they only wrap plain ones.
package format
