package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func random(r *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = r.NormFloat64() * math.Exp(2*r.NormFloat64())
	}
	return v
}

func TestTwinsGiveTheSameBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 15, 16, 17, 48, 111, MaxRows} {
		for _, d := range []int{0, 1, 3, 10, 101} {
			same := func(name string, got, want []float64) {
				t.Helper()
				if !slices.Equal(got, want) {
					t.Fatalf("%s of %d rows and %d columns: got %v, want %v", name, n, d, got, want)
				}
			}
			x, w := random(r, n*d), random(r, d)
			z, want := make([]float64, n), make([]float64, n)
			Combine(z, x, w, 0.5)
			combineGo(want, x, w, 0.5, 0)
			same("Combine", z, want)

			sums, wantSums := slices.Clone(w), slices.Clone(w)
			project(sums, x, z)
			projectGo(wantSums, x, z)
			same("Project", sums, wantSums)

			y := random(r, n)
			for i := range y {
				y[i] = math.Copysign(1, y[i])
			}
			l := logLoss{product: [4]float64{1, 1, 1, 1}}
			wantLoss := l
			logisticGo(z, y, &l, logistic(z, y, &l))
			logisticGo(want, y, &wantLoss, 0)
			same("Logistic", slices.Concat(z, l.sum[:], l.product[:]), slices.Concat(want, wantLoss.sum[:], wantLoss.product[:]))

			least, nearest := slices.Repeat([]float64{math.Inf(1)}, n), make([]int64, n)
			wantLeast, wantNearest := slices.Clone(least), slices.Clone(nearest)
			for id, centre := range [][]float64{random(r, d), w, random(r, d), w} {
				Closer(least, nearest, x, centre, int64(id))
				closerGo(wantLeast, wantNearest, x, centre, int64(id), 0)
			}
			same("Closer", least, wantLeast)
			if !slices.Equal(nearest, wantNearest) || slices.Contains(nearest, 3) {
				t.Fatalf("Closer chose %v, want %v, and the first of equals", nearest, wantNearest)
			}
		}
	}
}

func TestKernelsAgreeWithTheirFormulas(t *testing.T) {
	near := func(name string, got, want float64) {
		t.Helper()
		if !(math.Abs(got-want) <= 1e-14*math.Abs(want)+1e-100) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	scores := append(random(rand.New(rand.NewPCG(3, 4)), 60), 0, 800, -800, -1e6, 35, -35, 0, 1e300)
	z, ones := slices.Clone(scores), slices.Repeat([]float64{1}, len(scores))
	loss, wantLoss, wantSum := Logistic(z, ones), 0.0, 1.0
	for i, s := range scores {
		near("the derivative", z[i], -1/(1+math.Exp(s)))
		wantLoss += max(-s, 0) + math.Log1p(math.Exp(-math.Abs(s)))
		wantSum += z[i]
	}
	near("the loss", loss, wantLoss)
	sum := []float64{1}
	Project(sum, z, ones)
	near("the projection", sum[0], wantSum)
	near("the greatest product", Logistic(make([]float64, MaxRows), slices.Repeat([]float64{1}, MaxRows)), MaxRows*math.Ln2)
	if z[3] = math.NaN(); !math.IsNaN(Logistic(z, ones)) {
		t.Error("a score that is NaN must give a loss that is NaN")
	}
}
