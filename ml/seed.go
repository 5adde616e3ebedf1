package ml

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml/internal/kernel"
)

// seedRounds is the number of rounds that Bahmani et al. found enough, in "Scalable K-Means++".
const seedRounds = 5

// seed is k-means||. It starts with one random vector, and each round draws 2k more candidates
// with chances in proportion to their squared distance from those so far. k-means++ then chooses
// among the candidates, each weighted by the vectors nearest to it.
func seed(ctx context.Context, tiles brasa.Dataset[tile], l layout, k int, seed uint64) ([][]float64, error) {
	var candidates [][]float64
	for round, count := 0, 1; round <= seedRounds || len(candidates) < k; round, count = round+1, 2*min(k, math.MaxInt32/2) {
		d := draw{centring{l, candidates}, count, seed, round}
		picks, err := tiles.MapBlocks(brasa.With(d, drawer)).Top(ctx, count, pickKey)
		if err != nil {
			return nil, err
		}
		if len(picks) == 0 {
			break
		}
		before := len(candidates)
		for _, p := range picks {
			if !slices.ContainsFunc(candidates[before:], func(c []float64) bool { return slices.Equal(c, p.vector) }) {
				candidates = append(candidates, p.vector)
			}
		}
		if len(picks) < count { // every vector is now a candidate
			break
		}
	}
	if len(candidates) < k {
		return nil, fmt.Errorf("the option K is %d, but the dataset has only %d distinct vectors", k, len(candidates))
	}
	c, err := assign(ctx, tiles, l, candidates)
	if err != nil {
		return nil, err
	}
	return choose(ctx, candidates, c.sizes, k, random(seed, -1, 0))
}

// random returns a generator of its own for each seed, round and partition.
func random(seed uint64, round, partition int) *rand.Rand {
	var key [32]byte
	for i, word := range []uint64{seed, uint64(round), uint64(partition)} {
		binary.LittleEndian.PutUint64(key[8*i:], word)
	}
	return rand.New(rand.NewChaCha8(key))
}

// A draw is one round of k-means||.
type draw struct {
	centring
	count int
	seed  uint64
	round int
}

// A pick's key is its weight over an exponential variate. Those with the greatest keys are a
// weighted sample, which takes one pass since it needs no total of the weights.
type pick struct {
	key    float64
	vector []float64
}

func pickKey(p pick) float64 { return p.key }

func drawer(d draw) scan[pick] {
	return func(task *brasa.Task, blocks iter.Seq[[]tile], emit func(pick)) error {
		r, m, vector := random(d.seed, d.round, task.Partition()), newMatch(d.tileRows()), make([]float64, d.features)
		var keys []float64 // of the picks that may still be among the greatest
		bar := 0.0
		for t := range each(blocks) {
			m.find(t, d.centres)
			for i, weight := range m.least {
				if len(d.centres) == 0 {
					weight = 1
				}
				key := weight / r.ExpFloat64()
				if !(key > bar) {
					continue
				}
				for j := range vector {
					vector[j] = t.column(j)[i]
				}
				emit(pick{key, vector})
				if keys = append(keys, key); len(keys)/2 == d.count {
					slices.Sort(keys)
					keys = slices.Delete(keys, 0, d.count)
					bar = keys[0]
				}
			}
		}
		return nil
	}
}

// choose is greedy k-means++ on weighted candidates: of a few draws for each centre, it keeps the
// one that lowers the cost most.
func choose(ctx context.Context, candidates [][]float64, weights []float64, k int, r *rand.Rand) (centres [][]float64, err error) {
	n, features := len(candidates), len(candidates[0])
	t, origin := tile{x: make([]float64, n*features)}, make([]float64, features)
	for _, c := range candidates {
		t.add(c, origin, n)
	}
	m := newMatch(n)
	m.find(&t, nil)
	chances, tries := slices.Clone(weights), 1
	for len(centres) < k {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var best, bestLeast []float64
		lowest := math.Inf(1)
		for range tries {
			centre, least := candidates[weighted(chances, r)], slices.Clone(m.least)
			kernel.Closer(least, m.nearest, t.x, centre, 0)
			if cost := dot(weights, least); cost < lowest {
				best, bestLeast, lowest = centre, least, cost
			}
		}
		if best == nil {
			return nil, errOverflow
		}
		centres, m.least, tries = append(centres, best), bestLeast, 2+int(math.Log(float64(k)))
		for i, weight := range weights {
			chances[i] = weight * m.least[i]
		}
	}
	return centres, nil
}

// weighted draws an index with a probability in proportion to its chance.
func weighted(chances []float64, r *rand.Rand) (index int) {
	left := r.Float64() * sum(chances)
	for i, chance := range chances {
		if chance > 0 {
			if index, left = i, left-chance; left < 0 {
				break
			}
		}
	}
	return index
}
