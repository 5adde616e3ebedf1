package ml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml/internal/kernel"
)

// KMeansOptions says how to find clusters. It needs K or Centres.
type KMeansOptions struct {
	// K is the number of centres. They start where k-means|| puts them.
	K int
	// Seed settles the random choices of k-means||.
	Seed uint64
	// Centres, if set, are where to start instead.
	Centres [][]float64
	// Iterations is the most to take. Zero means 300.
	Iterations int
	// Tolerance ends the fit when no centre has moved by more than this part of the vectors' root
	// mean square distance from their centres. Zero means 1e-4. If it is negative, the fit ends
	// early only when no centre has moved at all.
	Tolerance float64
	// Storage is where the vectors are cached during the fit.
	Storage brasa.Storage
	// OnIteration, if set, is told the mean squared distance before each move, on the caller's
	// goroutine.
	OnIteration func(loss float64)
}

// FitKMeans moves each centre to the mean of the vectors nearest to it, again and again. A tie goes
// to the first centre, and a centre with no vectors stays. Distances are Euclidean, so a feature
// counts as much as its scale.
func FitKMeans(ctx context.Context, vectors brasa.Dataset[[]float64], o KMeansOptions) (KMeans, error) {
	centres, err := cluster(ctx, vectors.Map(unlabelled), o)
	return KMeans{centres}, named(ctx, "FitKMeans", err)
}

func unlabelled(v []float64) Point { return Point{Features: v} }

func (o *KMeansOptions) check() error {
	switch given := len(o.Centres); {
	case given == 0 && o.K < 1:
		return errors.New("the option K must be at least 1, unless Centres are given")
	case given > 0 && o.K != 0 && o.K != given:
		return fmt.Errorf("the option K is %d, but %d Centres are given", o.K, given)
	case !finite(o.Tolerance):
		return fmt.Errorf("the Tolerance is %v", o.Tolerance)
	}
	return checkOption("Iterations", float64(o.Iterations))
}

func cluster(ctx context.Context, points brasa.Dataset[Point], o KMeansOptions) ([][]float64, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	head, err := first(ctx, points)
	if err != nil {
		return nil, err
	}
	l, centres := layout{features: len(head.Features)}, o.Centres
	for i, centre := range centres {
		if err := checkVector(centre, l.features, "the dataset's first"); err != nil {
			return nil, fmt.Errorf("the option Centres[%d]: %w", i, err)
		}
	}
	tiles := pack(points, l, o.Storage)
	defer tiles.Unpersist()
	if len(centres) == 0 {
		if centres, err = seed(ctx, tiles, l, o.K, o.Seed); err != nil {
			return nil, err
		}
	}
	tolerance := max(cmp.Or(o.Tolerance, 1e-4), 0)
	for range cmp.Or(o.Iterations, 300) {
		c, err := assign(ctx, tiles, l, centres)
		if err != nil {
			return nil, err
		}
		loss := c.cost / sum(c.sizes)
		if o.OnIteration != nil {
			o.OnIteration(loss)
		}
		var moved float64
		if centres, moved = c.means(centres); !finite(moved) {
			return nil, errOverflow
		} else if moved <= tolerance*tolerance*loss {
			break
		}
	}
	return centres, nil
}

// clusters are the totals of the vectors nearest to each centre.
type clusters struct {
	sums, sizes []float64
	cost        float64 // the sum of squared distances
}

func addClusters(a, b clusters) clusters {
	addScaled(a.sums, 1, b.sums)
	addScaled(a.sizes, 1, b.sizes)
	a.cost += b.cost
	return a
}

// means returns the next centres, and the square of the longest move.
func (c *clusters) means(centres [][]float64) (next [][]float64, moved float64) {
	next = slices.Collect(slices.Chunk(c.sums, len(centres[0])))
	for i, mean := range next {
		if c.sizes[i] == 0 {
			copy(mean, centres[i])
			continue
		}
		for j := range mean {
			mean[j] /= c.sizes[i]
		}
		moved = max(moved, distance(mean, centres[i]))
	}
	return next, moved
}

// assign runs one job.
func assign(ctx context.Context, tiles brasa.Dataset[tile], l layout, centres [][]float64) (clusters, error) {
	c, err := tiles.MapBlocks(brasa.With(centring{l, centres}, assigner)).Reduce(ctx, addClusters)
	if err == nil && !finite(c.cost) {
		err = errOverflow
	}
	return c, err
}

// A centring is what tasks need to find the nearest centres.
type centring struct {
	layout
	centres [][]float64
}

// A match has for each row of a tile the nearest centre, and the squared distance to it.
type match struct {
	least   []float64
	nearest []int64
}

func newMatch(rows int) match { return match{make([]float64, rows), make([]int64, rows)} }

func (m *match) find(t *tile, centres [][]float64) {
	m.least, m.nearest = m.least[:t.rows], m.nearest[:t.rows]
	for i := range m.least {
		m.least[i] = math.Inf(1)
	}
	clear(m.nearest)
	for id, centre := range centres {
		kernel.Closer(m.least, m.nearest, t.x, centre, int64(id))
	}
}

func assigner(p centring) scan[clusters] {
	return func(_ *brasa.Task, blocks iter.Seq[[]tile], emit func(clusters)) error {
		k, m := len(p.centres), newMatch(p.tileRows())
		c := clusters{sums: make([]float64, k*p.features), sizes: make([]float64, k)}
		for t := range each(blocks) {
			m.find(t, p.centres)
			c.add(t, &m, p.features)
		}
		emit(c)
		return nil
	}
}

func (c *clusters) add(t *tile, m *match, features int) {
	c.cost += sum(m.least)
	for i, id := range m.nearest {
		c.sizes[id]++
		sums, x, rows := c.sums[int(id)*features:][:features], t.x[i:], t.rows
		for j := range sums {
			sums[j] += x[j*rows]
		}
	}
}

func sum(v []float64) (total float64) {
	for _, x := range v {
		total += x
	}
	return total
}

// distance is the squared distance, rounded as the kernel does it.
func distance(a, b []float64) (total float64) {
	for j, x := range a {
		total = math.FMA(x-b[j], x-b[j], total)
	}
	return total
}
