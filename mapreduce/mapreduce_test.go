package mapreduce_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/mapreduce"
)

func open(t *testing.T, options ...brasa.Option) *brasa.Engine {
	e, err := brasa.Open(t.Context(), append(options, brasa.Slots(2), brasa.TempDir(t.TempDir()))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// concatenate gives each key its rows' numbers, which shows their order too.
func concatenate(keys []int) mapreduce.Job[int, int, string, string] {
	return mapreduce.Job[int, int, string, string]{
		Map: func(_ *brasa.Task, row int, emit func(int, string)) error {
			emit(keys[row], strconv.Itoa(row)+";")
			return nil
		},
		Reduce: func(_ *brasa.Task, _ int, values iter.Seq[string], emit func(string)) error {
			emit(strings.Join(slices.Collect(values), ""))
			return nil
		},
	}
}

func TestJobsMatchAModel(t *testing.T) {
	e, random := open(t, brasa.Memory(1<<20)), rand.New(rand.NewPCG(1, 2))
	for round := range 16 {
		keys, want := make([]int, []int{0, 3, 500, 5000}[round/4]), map[int]string{}
		for row := range keys {
			keys[row] = random.IntN(len(keys)/8+2) - 20
			want[keys[row]] += strconv.Itoa(row) + ";"
		}
		job, dir := concatenate(keys), filepath.Join(t.TempDir(), "out")
		if job.Reducers = 1 + random.IntN(9); round&1 != 0 {
			job.Combine = func(a, b string) string { return a + b }
		}
		if round&2 != 0 {
			job.Partition = func(key, reducers int) int { return (key + 20) % reducers }
		}
		if err := job.Run(t.Context(), e.Range(len(keys), 1+random.IntN(40)), dir); err != nil {
			t.Fatal(err)
		}
		parts, _ := filepath.Glob(filepath.Join(dir, "part-*"))
		got := map[int]string{}
		for reducer, part := range parts {
			text, _ := os.ReadFile(part)
			last := -21
			for line := range strings.Lines(string(text)) {
				var key int
				var values string
				_, err := fmt.Sscanf(line, "%d\t%s", &key, &values)
				if err != nil || key <= last || job.Partition != nil && job.Partition(key, job.Reducers) != reducer {
					t.Fatalf("round %d: %s has %q after the key %d", round, part, line, last)
				}
				got[key], last = got[key]+values, key
			}
		}
		if len(parts) != job.Reducers || !maps.Equal(got, want) {
			t.Fatalf("round %d: %d keys in %d files are not the model's %d in %d", round, len(got), len(parts), len(want), job.Reducers)
		}
	}
}

func TestOneKeyLargerThanMemory(t *testing.T) {
	const rows, size = 2500, 4000
	e := open(t, brasa.Memory(1<<20))
	got, err := mapreduce.Job[int, string, string, int]{
		Map: func(_ *brasa.Task, _ int, emit func(string, string)) error {
			emit("hot", strings.Repeat("x", size))
			return nil
		},
		Reduce: func(_ *brasa.Task, _ string, values iter.Seq[string], emit func(int)) error {
			for range 2 {
				total := 0
				for v := range values {
					total += len(v)
				}
				emit(total)
			}
			return nil
		},
		Reducers: 3,
	}.Apply(e.Range(rows, 4)).Values().Collect(t.Context())
	if err != nil || !slices.Equal(got, []int{rows * size, rows * size}) || e.Usage().Spilled < rows*size {
		t.Fatal(got, err, e.Usage())
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	type job = mapreduce.Job[int, int, string, string]
	e := open(t)
	for want, spoil := range map[string]func(*job){
		"needs both Map and Reduce": func(j *job) { j.Reduce = nil },
		"-1 partitions":             func(j *job) { j.Reducers = -1 },
		"returned 1":                func(j *job) { j.Partition = func(_, reducers int) int { return reducers } },
		"key 7: no": func(j *job) {
			j.Reduce = func(*brasa.Task, int, iter.Seq[string], func(string)) error { return errors.New("no") }
		},
	} {
		j := concatenate([]int{7})
		spoil(&j)
		_, err := j.Apply(e.Range(1, 1)).Count(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "mapreduce_test.go:") {
			t.Errorf("got %v, want this file's line and %q", err, want)
		}
	}
}
