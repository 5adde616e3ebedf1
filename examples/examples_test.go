// Package examples_test runs each example on the files in data, and compares what it gives
// with a plain sequential computation.
package examples_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// out, as an argument, stands for a new output directory.
const out = "OUTDIR"

var examples = map[string]struct {
	args []string
	want func(*testing.T) []string
	// unordered output is sorted before it is compared.
	unordered bool
}{
	"grep":      {args: []string{"ember", "data/text"}, want: grep},
	"wordcount": {args: []string{"data/text", out}, want: wordcount, unordered: true},
	"sort":      {args: []string{"data/text", out}, want: sorted},
	"groupby":   {args: []string{"data/readings.csv", out}, want: groupby, unordered: true},
	"join":      {args: []string{"data/orders.csv", "data/customers.csv"}, want: join},
	"pagerank":  {args: []string{"data/edges.txt"}, want: pagerank},
	"logreg":    {args: []string{"data/points.txt"}, want: logreg},
	"kmeans":    {args: []string{"data/points.txt"}, want: kmeans},

	"pagerank-plain": {args: []string{"data/edges.txt"}, want: pagerank},
	"logreg-plain":   {args: []string{"data/points.txt"}, want: logreg},
	"kmeans-plain":   {args: []string{"data/points.txt"}, want: kmeans},

	"closure":       {args: []string{"data/roads.txt"}, want: closure},
	"graph":         {args: []string{"sssp", "--source", "1", "data/roads.txt"}, want: shortestPaths},
	"invertedindex": {args: []string{"data/text", out}, want: invertedindex, unordered: true},
}

func TestExamples(t *testing.T) {
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "./...").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	programs, err := filepath.Glob("*/main.go")
	// These need a cluster, and cmd/brasa/testdata/kv_sensors.txtar runs them.
	programs = slices.DeleteFunc(programs, func(path string) bool { return filepath.Dir(path) == "sensors" || filepath.Dir(path) == "summaries" })
	if err != nil || len(programs) != len(examples) {
		t.Fatalf("found the programs %v, %v; want one for each of the %d cases", programs, err, len(examples))
	}
	for name, example := range examples {
		t.Run(name, func(t *testing.T) {
			program, args, dir := filepath.Join(bin, name), slices.Clone(example.args), filepath.Join(t.TempDir(), "out")
			writes := slices.Index(args, out)
			if writes >= 0 {
				args[writes] = dir
			}
			output, err := exec.Command(program, args...).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			got, want := split(string(output)), example.want(t)
			if writes >= 0 {
				got = append(got, lines(t, filepath.Join(dir, "part-*"))...)
			}
			if example.unordered {
				slices.Sort(got)
				slices.Sort(want)
			}
			if len(want) == 0 || !slices.EqualFunc(got, want, alike) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if output, err := exec.Command(program).CombinedOutput(); err == nil || !strings.Contains(string(output), "usage: "+name) {
				t.Errorf("with no arguments: %q, %v; want a failure with the usage", output, err)
			}
		})
	}
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func fields(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == ',' })
}

// alike compares two lines, and lets numbers differ by the rounding of a sum.
func alike(got, want string) bool {
	return slices.EqualFunc(fields(got), fields(want), func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) < 1e-9
	})
}

func lines(t *testing.T, pattern string) (all []string) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s matches %v, %v", pattern, paths, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, split(string(text))...)
	}
	return all
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func matrix(t *testing.T, path string) (rows [][]float64) {
	for _, line := range lines(t, path) {
		var row []float64
		for _, field := range fields(line) {
			row = append(row, number(t, field))
		}
		rows = append(rows, row)
	}
	return rows
}

func sum(numbers []float64) (total float64) {
	for _, x := range numbers {
		total += x
	}
	return total
}

func grep(t *testing.T) []string {
	matches := slices.DeleteFunc(lines(t, "data/text/*"), func(line string) bool { return !strings.Contains(line, "ember") })
	return []string{strconv.Itoa(len(matches))}
}

func wordcount(t *testing.T) (want []string) {
	counts := map[string]int{}
	for _, word := range strings.Fields(strings.Join(lines(t, "data/text/*"), " ")) {
		counts[word]++
	}
	for word, n := range counts {
		want = append(want, fmt.Sprint(word, ",", n))
	}
	return want
}

func invertedindex(t *testing.T) (want []string) {
	postings := map[string][]string{}
	for _, file := range []string{"engine.txt", "fire.txt"} {
		counts := map[string]int{}
		for _, word := range strings.Fields(strings.Join(lines(t, "data/text/"+file), " ")) {
			counts[word]++
		}
		for word, n := range counts {
			postings[word] = append(postings[word], fmt.Sprint(file, ":", n))
		}
	}
	for word, files := range postings {
		want = append(want, word+"\t"+strings.Join(files, " "))
	}
	return want
}

func sorted(t *testing.T) []string { return slices.Sorted(slices.Values(lines(t, "data/text/*"))) }

func groupby(t *testing.T) (want []string) {
	values := map[string][]float64{}
	for _, line := range lines(t, "data/readings.csv")[1:] {
		sensor, value, _ := strings.Cut(line, ",")
		values[sensor] = append(values[sensor], number(t, value))
	}
	for sensor, v := range values {
		want = append(want, fmt.Sprintf("%s,%d,%v,%v,%v", sensor, len(v), slices.Min(v), sum(v)/float64(len(v)), slices.Max(v)))
	}
	return want
}

func join(t *testing.T) (want []string) {
	revenue, orders := map[string]float64{}, lines(t, "data/orders.csv")[1:]
	for _, customer := range lines(t, "data/customers.csv")[1:] {
		id, country, _ := strings.Cut(customer, ",")
		for _, line := range orders {
			if order := fields(line); order[1] == id {
				revenue[country] += number(t, order[2])
			}
		}
	}
	for _, country := range slices.Sorted(maps.Keys(revenue)) {
		want = append(want, fmt.Sprintf("%s,%.0f", country, revenue[country]))
	}
	return want
}

func pagerank(t *testing.T) []string {
	edges, degrees, ranks := matrix(t, "data/edges.txt"), map[float64]float64{}, map[float64]float64{}
	for _, edge := range edges {
		degrees[edge[0]]++
		ranks[edge[0]] = 1
	}
	for range 10 {
		received := map[float64]float64{}
		for _, edge := range edges {
			received[edge[1]] += ranks[edge[0]] / degrees[edge[0]]
		}
		for vertex := range ranks {
			ranks[vertex] = 0.15 + 0.85*received[vertex]
		}
	}
	var highest, checksum float64
	for vertex, rank := range ranks {
		highest, checksum = max(highest, rank), checksum+rank*math.Mod(vertex, 1000)
	}
	return []string{fmt.Sprint(len(ranks), highest, checksum)}
}

func logreg(t *testing.T) (want []string) {
	points, weights := matrix(t, "data/points.txt"), make([]float64, 10)
	for range 10 {
		before := slices.Clone(weights)
		for _, p := range points {
			label, x, score := p[0], p[1:], 0.0
			for i, w := range before {
				score += w * x[i]
			}
			right := 1 / (1 + math.Exp(-label*score))
			for i := range weights {
				weights[i] += (1 - right) * label * x[i] / float64(len(points))
			}
		}
	}
	for _, w := range weights {
		want = append(want, fmt.Sprint(w))
	}
	return want
}

func kmeans(t *testing.T) (want []string) {
	points := matrix(t, "data/points.txt")
	var centres [10][10]float64
	for c := range centres {
		copy(centres[c][:], points[c][1:])
	}
	for range 10 {
		var members [10][10][]float64 // by centre and coordinate
		for _, p := range points {
			distances := make([]float64, len(centres))
			for c := range centres {
				for i, x := range p[1:] {
					distances[c] = math.Hypot(distances[c], x-centres[c][i])
				}
			}
			c := slices.Index(distances, slices.Min(distances))
			for i, x := range p[1:] {
				members[c][i] = append(members[c][i], x)
			}
		}
		for c := range members {
			for i, xs := range members[c] {
				if len(xs) > 0 {
					centres[c][i] = sum(xs) / float64(len(xs))
				}
			}
		}
	}
	for _, centre := range centres {
		want = append(want, strings.Trim(fmt.Sprint(centre), "[]"))
	}
	return want
}
