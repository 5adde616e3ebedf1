package plan

import (
	"math/rand/v2"
	"testing"
)

func TestDivideCoversEveryByteOnceInFewPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cuts := 0
	for range 2000 {
		sizes := make([]int64, 1+random.IntN(40))
		for i := range sizes {
			sizes[i] = random.Int64N(1 << random.IntN(30))
		}
		tasks, pieces := 1+random.IntN(len(sizes)), 1+random.IntN(4)
		reached, read, next := make([]int64, len(sizes)), make([]int, len(sizes)), 0
		for _, portion := range Divide(sizes, tasks, pieces) {
			for part, end := portion.Parts(); part < end; part++ {
				slice := portion.Slice(part)
				if slice.Whole() {
					slice.To = sizes[part]
				} else {
					cuts++
				}
				if part < next || slice.From != reached[part] || slice.To < slice.From {
					t.Fatalf("%v in %d tasks: partition %d has %v after %d bytes", sizes, tasks, part, slice, reached[part])
				}
				reached[part], next = slice.To, part
				read[part]++
			}
		}
		for part, size := range sizes {
			if reached[part] != size || read[part] < 1 || read[part] > pieces {
				t.Fatalf("%v in %d tasks: partition %d was read to %d, in %d of %d pieces", sizes, tasks, part, reached[part], read[part], pieces)
			}
		}
	}
	if cuts == 0 {
		t.Error("no partition was cut")
	}
}
