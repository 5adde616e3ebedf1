package brasatest_test

import (
	"testing"

	"github.com/brasa-engine/brasa/brasatest"
)

func TestMain(m *testing.M) { brasatest.Main(m) }

// A test caches a dataset on three nodes, loses one of them, and gets the same answer.
func Example() {
	var t *testing.T // the test's parameter

	c := brasatest.Start(t, 3)
	e := c.Engine()
	factor := 3
	rows := e.Range(100, 6).Map(func(i int) int { return i * factor }).Cache()
	if _, err := rows.Count(t.Context()); err != nil {
		t.Fatal(err)
	}

	c.Kill(1)

	sum, err := rows.Reduce(t.Context(), func(a, b int) int { return a + b })
	if sum != 14850 || err != nil {
		t.Fatalf("got %d, %v", sum, err)
	}
	t.Logf("%d tasks were done again", e.Tasks().Recomputed)
}
