package streaming

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// An aggregator folds the values of one key.
type aggregator interface {
	add(value string) error
	result() string
}

type fold[T any] struct {
	parse   func(string) (T, error)
	combine func(a, b T) (T, error)
	format  func(T) string
	total   T
	begun   bool
}

func (f *fold[T]) add(text string) error {
	value, err := f.parse(text)
	if err == nil && f.begun {
		value, err = f.combine(f.total, value)
	}
	f.total, f.begun = value, true
	return err
}

func (f *fold[T]) result() string { return f.format(f.total) }

func longs(combine func(a, b int64) (int64, error)) aggregator {
	return &fold[int64]{combine: combine, parse: func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) },
		format: func(n int64) string { return strconv.FormatInt(n, 10) }}
}

func texts(combine func(a, b string) (string, error)) aggregator {
	return &fold[string]{combine: combine, parse: func(s string) (string, error) { return s, nil }, format: func(s string) string { return s }}
}

func largest[T int64 | string](a, b T) (T, error)  { return max(a, b), nil }
func smallest[T int64 | string](a, b T) (T, error) { return min(a, b), nil }

func addLongs(a, b int64) (int64, error) {
	if b > 0 && a > math.MaxInt64-b || b < 0 && a < math.MinInt64-b {
		return 0, errors.New("the sum does not fit in 64 bits")
	}
	return a + b, nil
}

// formatDouble gives a whole number its ".0", as Java does.
func formatDouble(x float64) string {
	text := strconv.FormatFloat(x, 'f', -1, 64)
	if !strings.ContainsAny(text, ".IN") {
		text += ".0"
	}
	return text
}

type distinct map[string]struct{}

func (d distinct) add(value string) error {
	if _, seen := d[value]; !seen {
		d[strings.Clone(value)] = struct{}{}
	}
	return nil
}

func (d distinct) result() string { return strconv.Itoa(len(d)) }

func newAggregator(kind string) aggregator {
	switch kind {
	case "LongValueSum":
		return longs(addLongs)
	case "LongValueMax":
		return longs(largest)
	case "LongValueMin":
		return longs(smallest)
	case "StringValueMax":
		return texts(largest)
	case "StringValueMin":
		return texts(smallest)
	case "DoubleValueSum":
		return &fold[float64]{parse: func(s string) (float64, error) { return strconv.ParseFloat(s, 64) },
			combine: func(a, b float64) (float64, error) { return a + b, nil }, format: formatDouble}
	case "UniqValueCount":
		return distinct{}
	}
	return nil
}

// aggregate is the reducer of Hadoop's aggregate package, for keys of the form FUNCTION:NAME.
func (j *Job) aggregate(pairs pairSeq, emit func(string)) error {
	var current aggregator
	var last, name string
	finish := func() {
		if current != nil {
			emit(name + j.lineSeparator + current.result())
		}
	}
	for key, rest := range j.lines(pairs) {
		if current == nil || key != last {
			finish()
			kind, after, ok := strings.Cut(key, ":")
			if current, last, name = newAggregator(kind), key, after; current == nil || !ok {
				return fmt.Errorf("aggregate: the key %.200q is not FUNCTION:NAME with one of LongValueSum, LongValueMax, "+
					"LongValueMin, DoubleValueSum, StringValueMax, StringValueMin and UniqValueCount", key)
			}
		}
		if err := current.add(j.value(rest)); err != nil {
			return fmt.Errorf("aggregate: key %.200q: %w", key, err)
		}
	}
	finish()
	return nil
}
