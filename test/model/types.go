package model

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa"
)

// The model's numbers stand for keys and values of several types.

const maxKeys = 1000

// A composite has padding, a string in the middle and an unexported field.
type composite struct {
	Group int8
	Name  string
	score float32
}

// texts are in order. Their lengths lie around a word, two words and a one-byte length.
var texts = func() []string {
	all := []string{"", "\x00", "\x00\x00", "\x00\x01", "a", "a\x00", "\xff", "\xff\xff"}
	prefixes := []int{0, 0, 4, 5, 6, 12, 13, 14, 30, 126, 300}
	for i := len(all); i < maxKeys; i++ {
		all = append(all, strings.Repeat("k", prefixes[i%len(prefixes)])+strconv.Itoa(i))
	}
	slices.Sort(all)
	return all
}()

// floatZero is the rank of 0, which steps with 3 and with 1000 keys both use.
const floatZero = (maxKeys - 1) / 2

// keyOf returns the key of a rank. Where equal keys have several forms, form picks one.
func keyOf[K comparable](rank, form int) (key K) {
	switch k := any(&key).(type) {
	case *int:
		*k = (rank - maxKeys/2) * 1001
	case *string:
		*k = texts[rank]
	case *composite:
		*k = composite{int8(rank/100 - 5), texts[rank/4%25], float32(rank%4 - 2)}
	case *float64:
		switch rank {
		case 0:
			*k = math.Float64frombits(math.Float64bits(math.NaN()) | uint64(form&1)<<63 | uint64(form&6))
		case floatZero:
			*k = math.Copysign(0, float64(form&1)-0.5)
		case maxKeys - 1:
			*k = math.Inf(1)
		default:
			*k = float64(rank-floatZero) / 8
		}
	}
	return key
}

// rankOf is the inverse of keyOf. It panics at a key that keyOf cannot have made.
func rankOf[K comparable](key K) (rank int) {
	switch k := any(key).(type) {
	case int:
		rank = k/1001 + maxKeys/2
	case string:
		rank, _ = slices.BinarySearch(texts, k)
	case composite:
		name, _ := slices.BinarySearch(texts, k.Name)
		rank = (int(k.Group)+5)*100 + name*4 + int(k.score) + 2
	case float64:
		if math.IsNaN(k) {
			return 0
		}
		rank = int(min(k*8+floatZero, maxKeys-1))
	}
	if keyOf[K](rank, 0) != key {
		panic("a key was corrupted")
	}
	return rank
}

// store sets a value to n. A slice's memory is reused, and its length varies with n.
func store[V any](value *V, n int) {
	switch v := any(value).(type) {
	case *int:
		*v = n
	case *[]int32:
		*v = (*v)[:0]
		for i := range 1 + n%5 + 200*bit(n%97 == 96) {
			*v = append(*v, int32(n+i))
		}
	}
}

func valueOf[V any](n int) (value V) {
	store(&value, n)
	return value
}

// read is the inverse of store, and gives 0 for a zero value.
func read[V any](value V) int {
	v, ok := any(value).([]int32)
	if !ok {
		return any(value).(int)
	}
	if len(v) == 0 {
		return 0
	}
	n := int(v[0])
	if !slices.Equal(v, valueOf[[]int32](n)) {
		panic("a value was corrupted")
	}
	return n
}

// consume is read, and then spoils the value as its owner may.
func consume[V any](value V) int {
	n := read(value)
	if v, ok := any(value).([]int32); ok {
		for i := range v {
			v[i] = -1
		}
	}
	return n
}

func consumeAll[V any](values iter.Seq[V]) []int { return mapped(slices.Collect(values), consume[V]) }

func pairOf[K comparable, V any](r Row) brasa.Pair[K, V] {
	return brasa.Pair[K, V]{Key: keyOf[K](r.Key, r.Value), Value: valueOf[V](r.Value)}
}

func readPair[K comparable, V any](p brasa.Pair[K, V]) Row { return Row{rankOf(p.Key), read(p.Value)} }

func consumePair[K comparable, V any](p brasa.Pair[K, V]) Row {
	return Row{rankOf(p.Key), consume(p.Value)}
}

// reusing returns a function that emits rows, all in the memory of one value.
func reusing[K comparable, V any](emit func(brasa.Pair[K, V])) func(Row) {
	var value V
	return func(r Row) {
		store(&value, r.Value)
		emit(brasa.Pair[K, V]{Key: keyOf[K](r.Key, r.Value), Value: value})
	}
}

func compareScores[K comparable, V any](s Step) func(a, b brasa.Pair[K, V]) int {
	return func(a, b brasa.Pair[K, V]) int { return cmp.Compare(s.score(readPair(a)), s.score(readPair(b))) }
}
