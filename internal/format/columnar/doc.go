// Package columnar turns Parquet columns into Go rows, and rows into columns. The file's
// structures, compression and the rarer encodings are parquet-go's.
//
// What always holds:
//
//   - Only the columns that a field wants are read.
//   - A value is stored exactly, but for the rounding of floats, or it is an error that names
//     the row and the column.
//   - Nothing in a row points into a page, so page buffers are reused. A string shares a
//     block of at most 64 KiB with its neighbours.
//   - Counts and lengths from a file are checked before they are used.
//
// Types are examined once for each row group. The loops over values use no reflection,
// except to make what a pointer, a slice or a map refers to.
package columnar
