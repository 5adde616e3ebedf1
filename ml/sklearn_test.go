package ml_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/ml"
)

var update = flag.Bool("update", false, "write scikit-learn's values to testdata")

const keptValues = "testdata/sklearn.json"

// A problem is fitted by this package and by testdata/fit.py.
type problem struct {
	Kind        string
	X           [][]float64
	Y           []float64
	L2          float64
	NoIntercept bool
	Centres     [][]float64
}

// unscaled gives the features sizes from a millionth to a million, and makes one a time.
func unscaled(p problem) problem {
	for _, x := range p.X {
		x[0], x[1], x[2], x[3] = x[0]*1e-6, x[1]*1e6, 1.7e9+x[2]*1000, x[3]+x[4]*300
	}
	return p
}

func problems() map[string]problem {
	all := map[string]problem{}
	for _, kind := range []string{"linear", "logistic"} {
		with := func(p problem, l2 float64, noIntercept bool) problem {
			p.L2, p.NoIntercept = l2, noIntercept
			return p
		}
		all[kind] = seeded(kind, 2000, 7)
		all[kind+" of one feature"] = seeded(kind, 1100, 1)
		all[kind+" with a penalty"] = with(seeded(kind, 500, 40), 0.1, false)
		all[kind+" with no intercept"] = with(seeded(kind, 500, 3), 0, true)
		all[kind+" unscaled"] = unscaled(seeded(kind, 1000, 6))
		all[kind+" unscaled with a penalty"] = with(unscaled(seeded(kind, 1000, 6)), 0.01, false)
		all[kind+" wide"] = with(seeded(kind, 150, 600), 0.05, false)
		all[kind+" wide with no intercept"] = with(seeded(kind, 150, 600), 0.05, true)
	}
	p := seeded("kmeans", 1500, 4)
	p.Centres = p.X[:5]
	all["kmeans"] = p
	return all
}

// fit returns the intercept and the weights, or the centres.
func (p problem) fit(t *testing.T, e *brasa.Engine) []float64 {
	t.Helper()
	o := ml.Options{L2: p.L2, NoIntercept: p.NoIntercept}
	switch p.Kind {
	case "linear":
		m, err := ml.FitLinear(t.Context(), p.points(e), o)
		must(t, err)
		return append([]float64{m.Intercept}, m.Weights...)
	case "logistic":
		m, err := ml.FitLogistic(t.Context(), p.points(e), o)
		must(t, err)
		return append([]float64{m.Intercept}, m.Weights...)
	}
	m, err := ml.FitKMeans(t.Context(), e.Slice(p.X, 5), ml.KMeansOptions{Centres: p.Centres, Tolerance: -1})
	must(t, err)
	return slices.Concat(m.Centres...)
}

// agree compares each problem's model with the start of it in want.
func agree(t *testing.T, want map[string][]float64) {
	e := open(t)
	for name, p := range problems() {
		t.Run(name, func(t *testing.T) {
			got := p.fit(t, e)
			if len(want[name]) < min(len(got), 20) {
				t.Fatalf("got %v, want %v", got, want[name])
			}
			for i, w := range want[name] {
				slack := 1e-6 * math.Abs(w)
				if len(p.X[0]) > 512 { // no Newton step polishes the result
					slack = 2e-5
				}
				if !(math.Abs(got[i]-w) <= slack) {
					t.Errorf("number %d is %v, want %v", i, got[i], w)
				}
			}
		})
	}
}

func TestAgreesWithKeptValuesOfScikitLearn(t *testing.T) {
	long(t)
	text, err := os.ReadFile(keptValues)
	must(t, err)
	var want map[string][]float64
	must(t, json.Unmarshal(text, &want))
	agree(t, want)
}

// findPython returns the first python on the PATH that has scikit-learn.
func findPython(t *testing.T) string {
	const probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('sklearn'))"
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if python := filepath.Join(dir, "python"); filepath.IsAbs(dir) && exec.CommandContext(t.Context(), python, "-c", probe).Run() == nil {
			return python
		}
	}
	t.Skip("no python on the PATH has scikit-learn")
	return ""
}

func TestAgreesWithScikitLearn(t *testing.T) {
	long(t)
	python, all := findPython(t), problems()
	names := slices.Sorted(maps.Keys(all))
	var list []problem
	for _, name := range names {
		list = append(list, all[name])
	}
	input, err := json.Marshal(list)
	must(t, err)
	fit := exec.CommandContext(t.Context(), python, "testdata/fit.py")
	fit.Stdin, fit.Stderr = bytes.NewReader(input), t.Output()
	output, err := fit.Output()
	must(t, err)
	var models [][]float64
	must(t, json.Unmarshal(output, &models))
	want, kept := map[string][]float64{}, map[string][]float64{}
	for i, name := range names {
		want[name], kept[name] = models[i], models[i][:min(len(models[i]), 20)]
	}
	if agree(t, want); *update {
		text, err := json.Marshal(kept)
		must(t, err)
		must(t, os.WriteFile(keptValues, append(bytes.ReplaceAll(text, []byte("],"), []byte("],\n")), '\n'), 0o666))
	}
}
