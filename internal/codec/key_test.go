package codec_test

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/codec"
)

// ordered checks that the values in a group have one key, and that the groups ascend.
func ordered[T any](t *testing.T, groups ...[]T) {
	t.Helper()
	c := codec.New[T]()
	var previous []byte
	for i, group := range groups {
		key := slices.Clone(c.Key(group[0]))
		if i > 0 && bytes.Compare(previous, key) >= 0 {
			t.Errorf("%v does not sort before %v", groups[i-1][0], group[0])
		}
		for _, v := range append(group, c.DecodeKey(key)) {
			if !bytes.Equal(c.Key(v), key) {
				t.Errorf("%v and %v have different keys", v, group[0])
			}
		}
		previous = key
	}
}

func TestFloatKeys(t *testing.T) {
	minusZero, otherNaN := math.Copysign(0, -1), math.Float64frombits(0xFFF0000000000123)
	ordered(t, []float64{math.NaN(), otherNaN}, []float64{math.Inf(-1)}, []float64{-math.SmallestNonzeroFloat64},
		[]float64{0, minusZero}, []float64{math.SmallestNonzeroFloat64}, []float64{math.Inf(1)})
	type field struct{ F float32 }
	ordered(t, []field{{float32(math.NaN())}, {float32(otherNaN)}}, []field{{-1}}, []field{{0}, {float32(minusZero)}})
}

func TestIntKeyLayout(t *testing.T) {
	if got, want := codec.New[int32]().Key(-2), []byte{0x7F, 0xFF, 0xFF, 0xFE}; !bytes.Equal(got, want) {
		t.Errorf("Key = %x, want %x", got, want)
	}
}

func TestPaddingIsNoPartOfAKey(t *testing.T) {
	dirty := make([]padded, 2)
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&dirty[0])), unsafe.Sizeof(dirty[0]))
	copy(raw, bytes.Repeat([]byte{0xAA}, len(raw)))
	dirty[0].A, dirty[0].B, dirty[0].C = 0, 0, 0
	ordered(t, dirty)
	ordered(t, []*padded{&dirty[0], &dirty[1]})
}

func TestReferenceKeys(t *testing.T) {
	ordered(t, []*int{nil}, []*int{new(-1), new(-1)}, []*int{new(0)})
	ordered(t, [][]string{nil}, [][]string{{}}, [][]string{{""}}, [][]string{{"", "b"}}, [][]string{{"\x00"}})
	ordered(t, []map[float64]int{{math.NaN(): 1, math.NaN(): 2}, {math.NaN(): 2, math.NaN(): 1}})
	one := big.NewInt(1)
	ordered(t, []*big.Int{big.NewInt(-256)}, []*big.Int{big.NewInt(-1)},
		[]*big.Int{new(big.Int), new(big.Int).Sub(one, one)}, []*big.Int{one})
}

func TestTimeKeys(t *testing.T) {
	now := time.Now()
	ordered(t, []time.Time{{}}, []time.Time{time.Unix(-1, 0)},
		[]time.Time{now, now.UTC(), now.In(time.FixedZone("far", 5*3600))}, []time.Time{now.Add(1)})
	if c := codec.New[time.Time](); c.DecodeKey(c.Key(now)).Location() != time.UTC {
		t.Error("a decoded key is not in UTC")
	}
}
