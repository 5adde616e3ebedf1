package examples_test

import "testing"

func closure(*testing.T) (want []string) {
	for _, from := range []string{"1", "2", "3", "4", "10"} {
		want = append(want, from+" 2", from+" 3", from+" 4") // all lead to the cycle
	}
	return want
}

func shortestPaths(*testing.T) []string {
	return []string{"1 0", "2 3.5", "3 2.5", "4 6.5", "10 Infinity"}
}
