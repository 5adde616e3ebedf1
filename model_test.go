package brasa_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/test/model"
)

var (
	modelSeeds = flag.Uint64("model.seeds", 300, "the number of random pipelines")
	modelFirst = flag.Uint64("model.first", 0, "the seed of the first random pipeline")
)

func eachSeed(t *testing.T, share uint64, test func(t *testing.T, seed uint64)) {
	if testing.Short() {
		share *= 10
	}
	for i := range max(*modelSeeds/share, 1) {
		seed := *modelFirst + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestPipelinesMatchTheModelWhateverTheMemoryAndSlots(t *testing.T) {
	type machine struct {
		slots         int
		slot, storage int64
	}
	machines := []machine{{1, 1 << 10, 0}, {3, 8 << 10, 32 << 10}, {7, 64 << 10, 1 << 20}, {2, 128, 4 << 20}, {1, 1 << 20, 8 << 10}}
	limits := []int64{64 << 20, -1, 500}
	eachSeed(t, 1, func(t *testing.T, seed uint64) {
		p, m, limit := model.Generate(seed), machines[seed%uint64(len(machines))], limits[seed%uint64(len(limits))]
		ctx, ample := openEngine(t, brasa.BroadcastLimit(limit))
		want, err := p.Run(ctx, ample)
		if err != nil {
			t.Fatalf("ample memory, broadcast limit %d: %v", limit, err)
		}
		ctx, small := openEngine(t, brasa.BroadcastLimit(limit), brasa.Slots(m.slots), brasa.Shares(m.slot, m.storage))
		got, err := p.Run(ctx, small)
		if err != nil {
			t.Fatalf("%+v, broadcast limit %d: %v", m, limit, err)
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%+v, broadcast limit %d: dataset %d is not as with ample memory\n%v", m, limit, i, p)
			}
		}
	})
}

func TestPipelinesMatchTheModelWhenHashesCollide(t *testing.T) {
	defer record.WeakenHash(1<<63 | 1)()
	ctx, e := openEngine(t, brasa.Shares(16<<10, 1<<20), brasa.BroadcastLimit(500))
	eachSeed(t, 5, func(t *testing.T, seed uint64) {
		p := model.Generate(seed)
		// An estimate is made of hashes, and cannot be better than they are.
		p.Actions = slices.DeleteFunc(p.Actions, func(s model.Step) bool { return s.Op == "CountDistinctApprox" })
		_, err := p.Run(ctx, e)
		succeed(t, err)
	})
}

func TestPipelinesMatchTheModelAmongWhatOthersLeft(t *testing.T) {
	ctx, e := openEngine(t, brasa.Shares(64<<10, 256<<10))
	eachSeed(t, 5, func(t *testing.T, seed uint64) { succeed(t, model.Check(ctx, e, seed)) })
}
