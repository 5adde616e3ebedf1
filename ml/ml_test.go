package ml_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
	"github.com/brasa-engine/brasa/ml"
)

type models struct {
	linear   ml.Linear
	logistic ml.Logistic
	kmeans   ml.KMeans
}

func fitAll(t *testing.T, e *brasa.Engine, storage brasa.Storage, each func(float64)) (m models) {
	var errs [3]error
	p, o := seeded("logistic", 6000, 30), ml.Options{Storage: storage, OnIteration: each}
	m.logistic, errs[0] = ml.FitLogistic(t.Context(), p.points(e), o)
	m.linear, errs[1] = ml.FitLinear(t.Context(), p.points(e), o)
	m.kmeans, errs[2] = ml.FitKMeans(t.Context(), e.Slice(p.X, 5), ml.KMeansOptions{K: 4, Seed: 7, Iterations: 5, Storage: storage})
	must(t, errors.Join(errs[:]...))
	return m
}

func TestSameBitsEverywhere(t *testing.T) {
	e := open(t)
	want := fitAll(t, e, brasa.MemoryAndDisk, nil)
	if usage := e.Usage(); usage.Memory+usage.Disk > 0 {
		t.Errorf("the fits left %+v", usage)
	}
	same := func(where string, got models) {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", where, got, want)
		}
	}
	same("on disk in part", fitAll(t, open(t, brasa.Memory(2<<20), brasa.Slots(1)), brasa.MemoryAndDisk, nil))
	same("computed again in part", fitAll(t, open(t, brasa.Memory(2<<20)), brasa.MemoryOnly, nil))

	c, iterations := brasatest.Start(t, 2), 0
	remote := c.Engine()
	same("on a cluster that loses a node", fitAll(t, remote, brasa.MemoryAndDisk, func(float64) {
		if iterations++; iterations == 2 {
			c.Kill(1)
		}
	}))
	vectors := seeded("kmeans", 50, 30).X
	got, err := remote.Slice(vectors, 2).TryMap(want.kmeans.Predict).Collect(t.Context())
	must(t, err)
	for i, v := range vectors {
		if index, err := want.kmeans.Predict(v); got[i] != index || err != nil {
			t.Fatalf("the cluster predicts %d, and this process %d, %v", got[i], index, err)
		}
	}
	ragged := remote.Slice([][]float64{{1, 2}, {1}}, 2)
	says(t, errorOf(ml.FitKMeans(t.Context(), ragged, ml.KMeansOptions{K: 1})), "ml_test.go:", "a vector has 1 features")
}

func TestAwkwardRegressions(t *testing.T) {
	long(t)
	e, r := open(t), rand.New(rand.NewPCG(1, 1))
	for name, row := range map[string]func(x float64) (features []float64, label float64){
		"a constant and a copy": func(x float64) ([]float64, float64) { return []float64{x, 5, x, 0}, 3*x + 1 },
		"one-hot features": func(x float64) ([]float64, float64) {
			hot := math.Round(x)
			return []float64{hot, 1 - hot}, 2 + hot
		},
		"a constant label": func(x float64) ([]float64, float64) { return []float64{x}, 4 },
		"large labels":     func(x float64) ([]float64, float64) { return []float64{x}, 1e9 + x },
		"powers of a year": func(x float64) ([]float64, float64) {
			year := 1950 + 70*x
			return []float64{year, year * year, year * year * year}, x*x*x - x
		},
		"more features than a tile holds": func(x float64) ([]float64, float64) { return slices.Repeat([]float64{x}, 40000), x },
	} {
		var p problem
		for range 40 {
			x, y := row(r.Float64())
			p.X, p.Y = append(p.X, x), append(p.Y, y)
		}
		m, err := ml.FitLinear(t.Context(), p.points(e), ml.Options{})
		for i := 0; i < len(p.X) && err == nil; i++ {
			var y float64
			if y, err = m.Predict(p.X[i]); math.Abs(y-p.Y[i]) > 1e-5 {
				t.Fatalf("%s: predicted %v, want %v", name, y, p.Y[i])
			}
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSeparableClasses(t *testing.T) {
	e := open(t)
	for _, features := range []int{5, 600} {
		p := unscaled(seeded("linear", 200, features))
		for i, x := range p.X {
			p.Y[i] = math.Copysign(1, x[1]-1e12*x[0])
		}
		m, err := ml.FitLogistic(t.Context(), p.points(e), ml.Options{})
		must(t, err)
		for i, x := range p.X {
			label, err := m.Predict(x)
			chance, _ := m.Probability(x)
			if label != p.Y[i] || math.Abs(2*chance-1-label) > 1e-6 || err != nil {
				t.Fatalf("predicted %v with chance %v, %v; want %v", label, chance, err, p.Y[i])
			}
		}
	}
}

func TestAFitThatIsCutShortSaysSo(t *testing.T) {
	points := seeded("logistic", 200, 3).points(open(t))
	m, err := ml.FitLogistic(t.Context(), points, ml.Options{Iterations: 1})
	if !errors.Is(err, ml.ErrNotConverged) || len(m.Weights) != 3 || m.Weights[0] == 0 {
		t.Errorf("got %v, %v", m, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := ml.FitLogistic(ctx, points, ml.Options{OnIteration: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after a cancel", err)
	}
}

func TestSeedingFindsSmallFarClusters(t *testing.T) {
	const k = 12
	e, r := open(t), rand.New(rand.NewPCG(2, 2))
	var vectors [][]float64
	for c := range k {
		for range 3 + c*c*c {
			vectors = append(vectors, []float64{float64(c%4*200) + r.NormFloat64(), float64(c/4*200) + r.NormFloat64()})
		}
	}
	firsts := map[float64]bool{}
	for seed := range uint64(10) {
		m, err := ml.FitKMeans(t.Context(), e.Slice(vectors, 4), ml.KMeansOptions{K: k, Seed: seed})
		must(t, err)
		for _, v := range vectors {
			if cost, err := m.Cost(v); cost > 50 || err != nil {
				t.Fatalf("seed %d: %v is far from all of %v: %v", seed, v, m.Centres, err)
			}
		}
		firsts[m.Centres[0][0]] = true
	}
	if len(firsts) < 2 {
		t.Error("the seed made no difference")
	}
}

func TestRepeatedVectors(t *testing.T) {
	few := [][]float64{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}}
	var repeated [][]float64
	for i, v := range few {
		repeated = append(repeated, slices.Repeat([][]float64{v}, 1<<(2*i)/8+1)...)
	}
	vectors := open(t).Slice(repeated, 7)
	m, err := ml.FitKMeans(t.Context(), vectors, ml.KMeansOptions{K: len(few)})
	if slices.SortFunc(m.Centres, slices.Compare); err != nil || !reflect.DeepEqual(m.Centres, few) {
		t.Errorf("got %v, %v", m.Centres, err)
	}
	for _, k := range []int{9, math.MaxInt} {
		says(t, errorOf(ml.FitKMeans(t.Context(), vectors, ml.KMeansOptions{K: k})), "only 8 distinct vectors")
	}
	start := [][]float64{{3}, {3}, {100}}
	m, err = ml.FitKMeans(t.Context(), open(t).Slice(few, 20), ml.KMeansOptions{Centres: start, Iterations: 1})
	if err != nil || !reflect.DeepEqual(m.Centres, [][]float64{{3.5}, {3}, {100}}) || start[0][0] != 3 {
		t.Errorf("with a tie and an empty cluster: got %v, %v, from %v", m.Centres, err, start)
	}
}

func TestBadInput(t *testing.T) {
	e, ctx := open(t), t.Context()
	rows := func(text string) brasa.Dataset[[]float64] {
		path := filepath.Join(t.TempDir(), "in.txt")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return e.Numbers(path)
	}
	logistic := func(text string, o ml.Options) error {
		return errorOf(ml.FitLogistic(ctx, rows(text).Map(ml.LabelFirst), o))
	}
	linear := func(text string, o ml.Options) error {
		return errorOf(ml.FitLinear(ctx, rows(text).Map(ml.LabelLast), o))
	}
	kmeans := func(text string, o ml.KMeansOptions) error { return errorOf(ml.FitKMeans(ctx, rows(text), o)) }
	var o ml.Options

	says(t, logistic("1 2 3\n0 4\n1 5 6\n", o), "ml_test.go:", "FitLogistic: a vector has 1 features, but the first has 2", "in.txt:2)")
	says(t, logistic("1 2 3\n0 4 NaN\n", o), "feature 1, counting from 0, is NaN", "in.txt:2)")
	says(t, logistic("1 Inf\n0 4\n", o), "is +Inf", "in.txt:1)")
	says(t, logistic("1 2\n2 3\n", o), "a label is 2", "in.txt:2)")
	says(t, logistic("1 2\n0.5 3\n", o), "a label is 0.5")
	says(t, logistic("1 2\n0 3\n-1 4\n", o), "both -1 and 0")
	says(t, logistic("0 2\n0 3\n", o), "two classes")
	says(t, logistic("1\n0\n", o), "no features")
	says(t, logistic("1 2\n", ml.Options{L2: -1}), "L2 is -1")
	says(t, logistic("1 1e200\n0 -1e200\n", o), "overflow")
	says(t, linear("1 2\n3 NaN\n", o), "FitLinear: a label is NaN")
	says(t, linear("100 1\n200 2\n", ml.Options{Step: 1}), "lower Step")
	says(t, kmeans("1 2\n", ml.KMeansOptions{}), "K must be at least 1")
	says(t, kmeans("1 2\n", ml.KMeansOptions{K: 2, Centres: [][]float64{{1, 2}}}), "K is 2, but 1 Centres")
	says(t, kmeans("1 2\n", ml.KMeansOptions{Centres: [][]float64{{1}}}), "Centres[0]: a vector has 1 features")
	says(t, kmeans("1e200\n-1e200\n0\n", ml.KMeansOptions{K: 2}), "overflow")
	for _, err := range []error{logistic("", o), linear("\n", o), kmeans("", ml.KMeansOptions{K: 1})} {
		if !errors.Is(err, brasa.ErrEmpty) {
			t.Errorf("no rows gave %v", err)
		}
	}
	says(t, errorOf(ml.Linear{Weights: []float64{1}}.Predict([]float64{1, 2})), "2 features, but the model has 1")
	says(t, errorOf(ml.Logistic{Weights: []float64{1}}.Predict([]float64{math.NaN()})), "NaN")
	says(t, errorOf(ml.KMeans{}.Predict(nil)), "empty")
}

func roundTrip[M ml.Model](t *testing.T, path string, want M) {
	must(t, ml.Save(path, want))
	if got, err := ml.Load[M](path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSaveAndLoad(t *testing.T) {
	dir, numbers := t.TempDir(), []float64{math.Pi, -1. / 3, 5e-324, math.MaxFloat64}
	path := filepath.Join(dir, "model.json")
	roundTrip(t, path, ml.KMeans{Centres: [][]float64{numbers, numbers}})
	roundTrip(t, path, ml.Logistic{Weights: numbers, Intercept: math.E, Negative: -1})
	roundTrip(t, path, ml.Linear{Weights: numbers, Intercept: 0.1})
	says(t, ml.Save(path, ml.Linear{Weights: []float64{math.NaN()}}), "NaN")
	says(t, ml.Save(dir, ml.Linear{Weights: numbers}), "not a regular file")
	says(t, errorOf(ml.Load[ml.KMeans](path)), path, `of kind "linear", not "kmeans"`)
	if entries, err := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory has %v, %v", entries, err)
	}
	const good = `{"version":1,"kind":"kmeans","model":{"centres":[[1,2],[3,4]]}}`
	for text, want := range map[string]string{
		strings.Replace(good, ":1", ":2", 1): "format version 2",
		strings.Replace(good, ",4", "", 1):   "centre 1: a vector has 1 features",
		good[:40]:                            "end of JSON",
		"{}":                                 "not a saved model",
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		says(t, errorOf(ml.Load[ml.KMeans](path)), want)
	}
}
