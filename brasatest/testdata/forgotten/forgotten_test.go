package forgotten

import (
	"testing"

	"github.com/brasa-engine/brasa/brasatest"
)

func TestWithoutMain(t *testing.T) { brasatest.Start(t, 1) }
