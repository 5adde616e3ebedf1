package ml_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
	"github.com/brasa-engine/brasa/ml"
)

func TestMain(m *testing.M) { brasatest.Main(m) }

func open(t *testing.T, options ...brasa.Option) *brasa.Engine {
	e, err := brasa.Open(t.Context(), options...)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	return e
}

// long skips a test of arithmetic alone, which the race detector makes slow.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("it is not short")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

// seeded makes features that are correlated and not centred, and labels with noise.
func seeded(kind string, rows, features int) problem {
	r, p := rand.New(rand.NewPCG(uint64(rows), uint64(features))), problem{Kind: kind}
	for range rows {
		x, shared, y := make([]float64, features), r.NormFloat64(), 0.5+r.NormFloat64()
		for j := range x {
			x[j] = r.NormFloat64() + shared + 1
			y += x[j] * math.Cos(float64(2*j)) / 2
		}
		if kind == "logistic" {
			y = max(0, math.Copysign(1, y))
		}
		p.X, p.Y = append(p.X, x), append(p.Y, y)
	}
	return p
}

func (p problem) points(e *brasa.Engine) brasa.Dataset[ml.Point] {
	points := make([]ml.Point, len(p.X))
	for i, x := range p.X {
		points[i] = ml.Point{Label: p.Y[i], Features: x}
	}
	return e.Slice(points, 5)
}
