package suite

import (
	"testing"

	"github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

func SetScale(n int) { scale = n }

func TestInternal(t *testing.T) {
	x := 2
	scale = 3
	harness.Same(6, func() any { return Scaled(x) })
	harness.Refused("a test's state", func() any { t.Log(); return nil }) // refused t
}
