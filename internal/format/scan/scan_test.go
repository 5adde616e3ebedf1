package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKernelsMatchTheirTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text, rarity := make([]byte, 64*(1+r.IntN(8))), 1+r.IntN(40)
		a, b := byte(r.Uint32()), byte(r.Uint32())
		var want []int32
		for i := range text {
			if text[i] = byte(r.Uint32()); r.IntN(rarity) == 0 {
				text[i] = a
			}
			if text[i] == a || text[i] == b {
				want = append(want, int32(i))
			}
		}
		masks, twin := make([]uint64, len(text)/64), make([]uint64, len(text)/64)
		n := len(want)
		if match(masks, text, a, b) != n || matchGo(twin, text, a, b) != n || !slices.Equal(masks, twin) {
			t.Fatalf("match gives %x, its twin %x", masks, twin)
		}
		got, gotTwin := make([]int32, n+flattenSlack+1), make([]int32, n)
		flatten(got, masks, n)
		flattenGo(gotTwin, masks)
		if !slices.Equal(got[:n], want) || !slices.Equal(gotTwin, want) || got[n+flattenSlack] != 0 {
			t.Fatalf("flatten gives %v, its twin %v; want %v", got, gotTwin, want)
		}
	}
}

// model is Index.Cells, a byte at a time.
func model(text []byte) Cells {
	c := Cells{Ends: []int32{-1}, Fault: -1}
	const start, bare, quoted, closed, closedCR = 0, 1, 2, 3, 4
	state := start
	for i, b := range text {
		switch {
		case state == quoted:
			if b == '"' {
				state = closed
			}
		case b == '\n', b == ',' && state != closedCR:
			if c.Ends, state = append(c.Ends, int32(i)), start; b == '\n' {
				c.Newlines++
			}
		case b == '"' && (state == start || state == closed):
			c.Escaped, state = c.Escaped || state == closed, quoted
		case b == '\r' && state == closed:
			state = closedCR
		case b == '"' || state >= closed:
			c.Fault = i
			return c
		default:
			state = bare
		}
	}
	return c
}

func TestCellsMatchModel(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	cells := []string{"", "a", "abcdefg", "a\rb", `""`, `"a,b"`, "\"\r\n\"", `"a""b"`}
	var x Index
	for range 20_000 {
		var text []byte
		for range 1 + r.IntN(60) {
			text = append(text, cells[r.IntN(len(cells))]+[]string{",", "\n", "\r\n"}[r.IntN(3)]...)
		}
		text[r.IntN(len(text))] = "a\",\r\n"[r.IntN(5)]
		text = text[:r.IntN(len(text)+1)]
		got, want := x.Cells(text, ',', true), model(text)
		if !slices.Equal(got.Ends, want.Ends) || got.Fault != want.Fault || got.Newlines != want.Newlines || want.Escaped && !got.Escaped {
			t.Fatalf("%q: got %+v, want %+v", text, got, want)
		}
	}
}
