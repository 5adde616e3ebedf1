// Package brasa runs typed data pipelines: lazy, immutable, partitioned datasets with
// plain Go functions.
//
//	brasa.Main(func(ctx context.Context, e *brasa.Engine) error {
//		return e.Text("books").
//			FlatMap(func(line string, emit func(string)) {
//				for word := range strings.FieldsSeq(line) {
//					emit(word)
//				}
//			}).
//			MapPairs(func(word string) (string, int) { return word, 1 }).
//			ReduceByKey(func(a, b int) int { return a + b }).
//			WriteText(ctx, "counts")
//	})
//
// An [Engine] makes a [Dataset]. Operators describe further datasets, and do no work. An
// action, which takes a context, runs what it needs. A mistake in an operator's call is
// reported by the action, before any task, with the line of that call.
//
// # What the engine asks of functions
//
//   - They run on several goroutines at once, and may run more than once for a row. They
//     must give the same result each time, and count with a [Counter] and not a variable.
//   - They call emit only from their own goroutine, before they return.
//   - They may keep and change what they receive, and may reuse what they emitted: the
//     engine copies what it keeps. Between neighbouring row-by-row operators, such as two
//     Maps, nothing is kept, so the second function gets the very value of the first.
//
// # What it asks of types
//
// A row that is shuffled, cached or returned is encoded. Numbers, strings, times, arrays,
// slices, maps, pointers and structs, with unexported fields too, can be; interfaces,
// functions, channels and locks cannot. Pointers are followed and copied, so a row must
// not contain a cycle.
//
// Keys are compared by value: pointers by what they point to, times by their instant,
// 0 and -0 as equal, and all NaNs as one key that sorts first.
//
// # What it promises
//
// Rows and their order follow from the input and the program. Timing, the number of
// processors and the memory budget change neither, except for the rounding of floats that
// are added by key. Every sort is stable, and values reach a function in the order of their
// rows, so a combining function must be associative but need not be commutative.
package brasa
