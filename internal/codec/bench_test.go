package codec_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/codec"
)

type (
	edge      struct{ From, To int32 }
	adjacency struct {
		Key   int32
		Value []int32
	}
	score struct {
		Name  string
		Value float64
	}
	event struct {
		At   time.Time
		Tags []string
	}
)

const benchRows = 1024

var benchSink int

func BenchmarkString(b *testing.B) {
	benchmark(b, func(i int) string { return "word" + strconv.Itoa(i) })
}
func BenchmarkInt(b *testing.B)   { benchmark(b, func(i int) int { return i }) }
func BenchmarkInt32(b *testing.B) { benchmark(b, func(i int) int32 { return int32(i) }) }
func BenchmarkEdge(b *testing.B)  { benchmark(b, func(i int) edge { return edge{int32(i), 7} }) }

func BenchmarkAdjacency(b *testing.B) {
	benchmark(b, func(i int) adjacency { return adjacency{int32(i), make([]int32, 8)} })
}

func BenchmarkScore(b *testing.B) {
	benchmark(b, func(i int) score { return score{"word" + strconv.Itoa(i), float64(i)} })
}

func BenchmarkEvent(b *testing.B) {
	benchmark(b, func(i int) event { return event{time.Unix(int64(i), 0), []string{"red", "green"}} })
}

// benchmark calls the Coder from generic code, as the engine does. It counts to b.N because b.Loop would keep
// arguments and results in memory, which costs as much as the calls measured.
func benchmark[T any](b *testing.B, row func(int) T) {
	b.Helper()
	c := codec.New[T]()
	var (
		rows         [benchRows]T
		values, keys [benchRows][]byte
		block        []byte
	)
	for i := range rows {
		rows[i] = row(i)
		values[i] = append(values[i], c.Bytes(rows[i])...)
		keys[i] = append(keys[i], c.Key(rows[i])...)
		block = c.Append(block, rows[i])
	}
	out := make([]T, benchRows)
	b.Run("Key", func(b *testing.B) {
		for i := range uint(b.N) {
			benchSink += len(c.Key(rows[i%benchRows]))
		}
	})
	b.Run("DecodeKey", func(b *testing.B) {
		for i := range uint(b.N) {
			out[i%benchRows] = c.DecodeKey(keys[i%benchRows])
		}
	})
	b.Run("Bytes", func(b *testing.B) {
		for i := range uint(b.N) {
			benchSink += len(c.Bytes(rows[i%benchRows]))
		}
	})
	b.Run("Decode", func(b *testing.B) {
		for i := range uint(b.N) {
			out[i%benchRows] = c.Decode(values[i%benchRows])
		}
	})
	b.Run("Append", func(b *testing.B) {
		dst := make([]byte, 0, len(block))
		for i := range uint(b.N) {
			if i%benchRows == 0 {
				dst = dst[:0]
			}
			dst = c.Append(dst, rows[i%benchRows])
		}
	})
	b.Run("Next", func(b *testing.B) {
		var src []byte
		for i := range uint(b.N) {
			if len(src) == 0 {
				src = block
			}
			out[i%benchRows], src = c.Next(src)
		}
	})
	b.Run("Clone", func(b *testing.B) {
		for i := range uint(b.N) {
			out[i%benchRows] = c.Clone(rows[i%benchRows])
		}
	})
}

func BenchmarkPadded(b *testing.B) {
	type rank struct {
		Page  int32
		Score float64
	}
	benchmark(b, func(i int) rank { return rank{int32(i), 0.5} })
}
