package suite_test

import (
	"testing"

	"github.com/brasa-engine/brasa/internal/lift/testdata/harness"
	"github.com/brasa-engine/brasa/internal/lift/testdata/suite"
)

var offset int

func TestExternal(t *testing.T) {
	x := 2
	offset = 1
	suite.SetScale(4)
	harness.Same(9, func() any { return suite.Scaled(x) + offset })
}
