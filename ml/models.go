package ml

import (
	"errors"
	"fmt"
	"math"
)

var errNoModel = errors.New("the model is empty")

// Linear is a fitted linear regression.
type Linear struct {
	Weights   []float64 `json:"weights"`
	Intercept float64   `json:"intercept"`
}

// Predict returns the intercept plus the weighted sum of the features.
func (m Linear) Predict(features []float64) (float64, error) {
	if err := checkVector(features, len(m.Weights), "the model"); err != nil {
		return 0, err
	}
	y := m.Intercept + dot(m.Weights, features)
	if !finite(y) {
		return 0, fmt.Errorf("the prediction is %v", y)
	}
	return y, nil
}

func (m Linear) check() error {
	switch {
	case len(m.Weights) == 0:
		return errNoModel
	case !finite(m.Intercept):
		return fmt.Errorf("the intercept is %v", m.Intercept)
	}
	return checkVector(m.Weights, len(m.Weights), "")
}

// Logistic is a fitted logistic regression.
type Logistic struct {
	Weights   []float64 `json:"weights"`
	Intercept float64   `json:"intercept"`
	// Negative is the label of the class that is not 1. It is 0 or -1, as in the points.
	Negative float64 `json:"negative"`
}

func (m Logistic) score() Linear { return Linear{m.Weights, m.Intercept} }

// Predict returns the likelier label.
func (m Logistic) Predict(features []float64) (float64, error) {
	score, err := m.score().Predict(features)
	switch {
	case err != nil:
		return 0, err
	case score > 0:
		return 1, nil
	}
	return m.Negative, nil
}

// Probability returns the chance that the label is 1.
func (m Logistic) Probability(features []float64) (float64, error) {
	score, err := m.score().Predict(features)
	if err != nil {
		return 0, err
	}
	return 1 / (1 + math.Exp(-score)), nil
}

func (m Logistic) check() error {
	if m.Negative != 0 && m.Negative != -1 {
		return fmt.Errorf("the negative label is %v, and must be 0 or -1", m.Negative)
	}
	return m.score().check()
}

// KMeans is a fitted clustering.
type KMeans struct {
	Centres [][]float64 `json:"centres"`
}

// Predict returns the index of the nearest centre, or of the first among equally near ones.
func (m KMeans) Predict(vector []float64) (int, error) {
	index, _, err := m.nearest(vector)
	return index, err
}

// Cost returns the squared distance to the nearest centre. A fit lowers the sum of these.
func (m KMeans) Cost(vector []float64) (float64, error) {
	_, cost, err := m.nearest(vector)
	return cost, err
}

func (m KMeans) nearest(vector []float64) (index int, least float64, err error) {
	if len(m.Centres) == 0 {
		return 0, 0, errNoModel
	}
	if err := checkVector(vector, len(m.Centres[0]), "the model"); err != nil {
		return 0, 0, err
	}
	least = math.Inf(1)
	for i, centre := range m.Centres {
		if len(centre) != len(vector) {
			return 0, 0, m.check()
		}
		if d := distance(centre, vector); d < least {
			index, least = i, d
		}
	}
	if !finite(least) {
		return 0, 0, errOverflow
	}
	return index, least, nil
}

func (m KMeans) check() error {
	if len(m.Centres) == 0 || len(m.Centres[0]) == 0 {
		return errNoModel
	}
	for i, centre := range m.Centres {
		if err := checkVector(centre, len(m.Centres[0]), "the first"); err != nil {
			return fmt.Errorf("centre %d: %w", i, err)
		}
	}
	return nil
}
