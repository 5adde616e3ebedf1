//go:build !purego

package scan

import "testing"

func TestOlderProcessors(t *testing.T) {
	for _, feature := range []*bool{&useAVX512, &useAVX2} {
		defer func(was bool) { *feature = was }(*feature)
		*feature = false
		TestKernelsMatchTheirTwins(t)
		TestCellsMatchModel(t)
	}
}
