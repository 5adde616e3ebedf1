// Package ml fits linear regression, logistic regression and k-means to datasets of dense vectors.
//
//	points := e.Numbers("points.txt").Map(ml.LabelFirst)
//	model, err := ml.FitLogistic(ctx, points, ml.Options{L2: 0.01})
//
// A fit reads its dataset once, keeps a copy in a cache of its own, and frees that when it returns.
// Each iteration is one job over the cache. The package uses the engine's public API alone.
//
// What always holds:
//   - A model follows from the rows, their partitions and the options. It has the same bits in one
//     process and on a cluster, with any memory, and after failures.
//   - A model has only finite numbers. No rows, vectors of unequal length, a NaN, an infinity and
//     an overflow are errors.
package ml
