//go:build unix

package cluster_test

import (
	"flag"
	"fmt"
	"iter"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/model"
)

var (
	modelSeeds = flag.Uint64("model.seeds", 25, "the number of random pipelines for each kind of cluster")
	modelFirst = flag.Uint64("model.first", 0, "the seed of the first random pipeline")
)

func TestPipelinesGiveTheSameRowsAsInOneProcess(t *testing.T) {
	seeds := *modelSeeds
	if testing.Short() {
		seeds = max(seeds/8, 1)
	}
	for i, kind := range []struct {
		name, localReads  string
		memory, broadcast int64
	}{
		{"local reads", "1", 256 << 20, 64 << 20},
		{"network", "0", 256 << 20, 500},
		{"network and little memory", "0", 1 << 20, -1},
	} {
		t.Run(kind.name, func(t *testing.T) {
			t.Setenv("BRASA_LOCAL_READS", kind.localReads)
			limit := brasa.BroadcastLimit(kind.broadcast)
			r, local := start(t, 3, limit, brasa.Memory(kind.memory), brasa.BackupTasks(true)), inProcess(t, limit)
			for n := range seeds {
				seed := *modelFirst + uint64(i)*seeds + n
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					p := model.Generate(seed)
					want, err := p.Run(bounded(t), local)
					succeed(t, err)
					got, err := p.Run(bounded(t), r.e)
					succeed(t, err)
					if same(t, "digests", got, want); t.Failed() {
						t.Log(p)
					}
				})
			}
			equal(t, "recomputed tasks", r.e.Tasks().Recomputed, 0)
		})
	}
}

func TestASortLargerThanMemoryCrossesTheNetwork(t *testing.T) {
	long(t)
	t.Setenv("BRASA_LOCAL_READS", "0")
	const n, prime = 400_000, 7919
	r := start(t, 2, brasa.Memory(1<<20))
	scrambled := r.e.Range(n, 4).Map(func(i int) int { return i * prime % n })
	same(t, "rows", streamed(t, scrambled.SortBy(func(i int) int { return i })), numbers(n))
}

func TestOneStringKeyFromThreeProcessesIsOneGroup(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	sizes, err := traced(r.b, "map", r.e.Range(200, 20)).
		MapPairs(func(i int) (string, int) { return "key", i }).
		ShufflePartitions(7).GroupByKey().
		Map(func(_ string, values iter.Seq[int]) (n int) {
			for range values {
				n++
			}
			return n
		}).Collect(r.ctx)
	succeed(t, err)
	same(t, "groups", sizes, []brasa.Pair[string, int]{{Key: "key", Value: 200}})
	same(t, "nodes that hashed the key", r.b.visits("map").nodes(), numbers(3))
}
