package graph_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa/graph"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "edges.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEdgeFilesAsPeopleSaveThem(t *testing.T) {
	ctx, e := open(t)
	want := []edge{{Source: 1, Target: -2, Value: 1}, {Source: 9223372036854775807, Target: 4, Value: 0.5}}
	for _, text := range []string{
		"1 -2\n9223372036854775807 4 0.5",
		"# Nodes: 4, Edges: 2\n# FromNodeId\tToNodeId\n1\t-2\n9223372036854775807\t4\t5e-1\n",
		"\ufeffSource,Target,Weight\r\n1,-2\r\n\r\n9223372036854775807, 4, .5\r\n",
		"% sym weighted\n  1   -2 \t\n \n9223372036854775807 4 0.5 # the last; really\n",
		"\"from\";\"to\";\"cost\"\n1;-2;1\n9223372036854775807;4;0.5\n",
		"FromNodeId\tToNodeId\n1 -2\n9223372036854775807 4 0.5",
		"node_1,node_2\n1,-2\n9223372036854775807,4,0.5",
	} {
		if got, err := graph.ReadEdges(e, file(t, text)).Collect(ctx); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestOtherLinesAreRefusedWithTheirPlace(t *testing.T) {
	ctx, e := open(t)
	for line, cause := range map[string]string{
		"7":                     "not a source, a target",
		"1 2 3 4":               "not a source, a target",
		"1 2 0,5":               "not a 64-bit integer",
		"1;2;0,5":               "not a number",
		"1,000 2":               "not a 64-bit integer",
		"1,2,":                  "not a number",
		"1.5 2":                 "not a 64-bit integer",
		"9223372036854775808 1": "not a 64-bit integer",
		"alice bob":             "not a 64-bit integer",
		"target source":         "not a 64-bit integer",
		"source weight target":  "not a 64-bit integer",
		"1 2 -1":                "lengths of 0 or more",
		"%%MatrixMarket matrix": "Matrix Market",
	} {
		_, err := graph.ShortestPaths(ctx, graph.New(e, graph.ReadEdges(e, file(t, "1 2\n\n"+line+"\n3 4\n"))), 1)
		says(t, err, cause)
		says(t, err, "edges.txt:3")
	}
}
