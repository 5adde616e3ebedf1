package codec_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/codec"
)

type gappy struct {
	A int8
	B int64
	_ int16
	C [3]struct {
		X int16
		Y bool
	}
}

func (g *gappy) set() {
	g.A, g.B = -1, -2
	for i := range g.C {
		g.C[i].X, g.C[i].Y = int16(-i), true
	}
}

// soil fills the memory from one field up to another.
func soil[From, To any](from *From, to *To, with byte) {
	size := uintptr(unsafe.Pointer(to)) - uintptr(unsafe.Pointer(from))
	copy(unsafe.Slice((*byte)(unsafe.Pointer(from)), size), bytes.Repeat([]byte{with}, int(size)))
}

func soiled(with byte) gappy {
	var pair [2]gappy
	soil(&pair[0], &pair[1], with)
	pair[0].set()
	return pair[0]
}

// encodesAlike checks that the values made with any filling have one encoding.
func encodesAlike[T any](t *testing.T, build func(filling byte) T) {
	t.Helper()
	c := codec.New[T]()
	want := c.Append(nil, build(0))
	for filling := range byte(20) {
		v := build(^filling)
		used := bytes.Repeat([]byte{0xAA}, len(want)+8)
		if !bytes.Equal(c.Bytes(v), want) || !bytes.Equal(c.Append(used[:1], v)[1:], want) {
			t.Fatalf("%T: got %x and %x, want %x", v, c.Bytes(v), c.Append(nil, v), want)
		}
	}
	if got := c.Decode(want); !bytes.Equal(c.Key(got), codec.New[T]().Key(build(0))) {
		t.Errorf("%T: decoded %v, want %v", got, got, build(0))
	}
}

func TestPaddingIsEncodedAsZero(t *testing.T) {
	type mixed struct {
		A int8
		B int32
		_ int8
		G gappy
		S string
	}
	encodesAlike(t, soiled)
	encodesAlike(t, func(b byte) [3]gappy { return [3]gappy{soiled(b), soiled(b), soiled(b)} })
	encodesAlike(t, func(b byte) []gappy { return []gappy{soiled(b), soiled(b)} })
	encodesAlike(t, func(b byte) *gappy { return new(soiled(b)) })
	encodesAlike(t, func(b byte) map[gappy]gappy { return map[gappy]gappy{soiled(b): soiled(b)} })
	encodesAlike(t, func(b byte) *mixed {
		m := &mixed{S: "s"}
		soil(m, &m.S, b)
		m.A, m.B = 1, 2
		m.G.set()
		return m
	})
}

func TestEncodingLeavesPaddingInPlace(t *testing.T) {
	v := []gappy{soiled(0xEE)}
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&v[0])), reflect.TypeFor[gappy]().Size())
	before := bytes.Clone(memory)
	if codec.New[[]gappy]().Bytes(v); !bytes.Equal(memory, before) {
		t.Error("encoding wrote to the value, which other goroutines may be reading")
	}
}

func TestMapOrderIsFixed(t *testing.T) {
	encodesAlike(t, func(byte) map[string]map[float64]int {
		m := map[string]map[float64]int{}
		for i := range 30 {
			m["a long common prefix "+string(rune('a'+i))] = map[float64]int{1: i, 2: i, math.NaN(): 1, math.NaN(): 2}
		}
		return m
	})
}
