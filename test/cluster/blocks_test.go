//go:build unix

package cluster_test

import (
	"iter"
	"testing"

	"github.com/brasa-engine/brasa"
)

func TestZipBlocksBeforeAndAfterALoss(t *testing.T) {
	const n = 40000
	r, factor := start(t, 2), 3
	tables := r.e.Range(4, 4).Map(func(int) []int { return multiples(n, factor) }).Cache()
	looked := tables.ZipBlocks(r.e.Range(n, 4).Cache(), func(_ *brasa.Task, tables iter.Seq[[][]int], keys iter.Seq[[]int], emit func(int)) error {
		for table := range tables {
			for block := range keys {
				for _, key := range block {
					emit(table[0][key] + factor*key)
				}
			}
		}
		return nil
	})
	same(t, "computed", collect(t, looked), multiples(n, 6))
	same(t, "cached", collect(t, looked), multiples(n, 6))
	r.Kill(1)
	same(t, "recovered", collect(t, looked), multiples(n, 6))
}
