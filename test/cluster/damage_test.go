//go:build unix

package cluster_test

import (
	"encoding/binary"
	"os"
	"slices"
	"testing"
)

// endOfRows reads from a shuffle file's footer where its index begins.
func endOfRows(data []byte) uint64 { return binary.LittleEndian.Uint64(data[len(data)-20:]) }

func TestADamagedShuffleFileIsRecomputed(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"emptied":             func([]byte) []byte { return nil },
		"cut in half":         func(data []byte) []byte { return data[:len(data)/2] },
		"cut at a row's edge": func(data []byte) []byte { return data[:endOfRows(data)] },
		"a row changed":       func(data []byte) []byte { data[100]++; return data },
		"its index changed":   func(data []byte) []byte { data[len(data)-40]++; return data },
		"zeroed":              func(data []byte) []byte { return make([]byte, len(data)) },
	}
	for _, localReads := range []string{"1", "0"} {
		t.Run("BRASA_LOCAL_READS="+localReads, func(t *testing.T) {
			t.Setenv("BRASA_LOCAL_READS", localReads)
			r := start(t, 2)
			files := func() []string { return append(r.ShuffleFiles(0), r.ShuffleFiles(1)...) }
			for name, damage := range damages {
				t.Run(name, func(t *testing.T) {
					old, recomputed := files(), r.e.Tasks().Recomputed
					rows := traced(r.b, name, r.e.Range(4000, 4)).Repartition(4)
					want := collect(t, rows)
					made := slices.DeleteFunc(files(), func(path string) bool { return slices.Contains(old, path) })
					if len(made) != 4 {
						t.Fatalf("the shuffle's files are %q", made)
					}
					data, err := os.ReadFile(made[3])
					succeed(t, err)
					writeFile(t, made[3], string(damage(data)))

					same(t, "rows", collect(t, rows), want)
					equal(t, "runs of the four map tasks", len(r.b.visits(name)), 5)
					equal(t, "recomputed tasks", r.e.Tasks().Recomputed-recomputed, 1)
				})
			}
		})
	}
}
