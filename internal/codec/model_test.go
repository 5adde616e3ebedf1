package codec_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// This file is the plain model that the compiled programs are compared with.

// open makes an addressable value usable even if it was reached through an unexported field.
func open(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
}

func addressable(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// generate fills v from small pools of edge cases, so that equal prefixes and equal values are common. It makes no
// NaN, which reflect.DeepEqual could not compare.
func generate(r *rand.Rand, v reflect.Value, depth int) {
	switch p := open(v).Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(pick[int64](r, -1<<40, -1, 0, 1<<33), pick[int64](r, 0, 999999999)).
			In(pick(r, time.UTC, time.Local, time.FixedZone("x", -90)))
	case *netip.Addr:
		*p, _ = netip.ParseAddr(pick(r, "", "0.0.0.0", "10.0.0.1", "::", "::ffff:10.0.0.1", "fe80::1", "fe80::1%a"))
	case *big.Int:
		p.Lsh(big.NewInt(pick[int64](r, -256, -255, -1, 1, 255, 256)), pick[uint](r, 0, 70))
	default:
		generateKind(r, open(v), depth)
	}
}

func generateKind(r *rand.Rand, v reflect.Value, depth int) {
	bits := pick(r, 0, 1, 255, 256, math.MaxUint64, 1<<63, 1<<31, 1<<15, 1<<7, r.Uint64())
	float := func() float64 { return pick(r, 0, math.Copysign(0, -1), 1, -1, 1e-40, math.Inf(1), math.Inf(-1)) }
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(bits))
	case v.CanUint():
		v.SetUint(bits)
	case v.CanFloat():
		v.SetFloat(float())
	case v.CanComplex():
		v.SetComplex(complex(float(), float()))
	case kind == reflect.String:
		for range r.IntN(3) {
			v.SetString(v.String() + pick(r, "\x00", "\x01", "\xff", "a", "ab", string(make([]byte, 600))))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "_" {
				generate(r, v.Field(i), depth)
			}
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			generate(r, v.Index(i), depth)
		}
	case depth > 0 && r.IntN(4) > 0:
		generateReference(r, v, depth-1)
	}
}

func generateReference(r *rand.Rand, v reflect.Value, depth int) {
	fresh := func(t reflect.Type) reflect.Value {
		x := reflect.New(t).Elem()
		generate(r, x, depth)
		return x
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		v.Set(fresh(t.Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
		for range r.IntN(4) {
			v.Set(reflect.Append(v, fresh(t.Elem())))
		}
	default:
		v.Set(reflect.MakeMap(t))
		for range r.IntN(4) {
			v.SetMapIndex(fresh(t.Key()), fresh(t.Elem()))
		}
	}
}

func random[T any](seed uint64) (v T) {
	generate(rand.New(rand.NewPCG(seed, 0)), reflect.ValueOf(&v).Elem(), 3)
	return v
}

func compare[T any](a, b T) int {
	return compareValues(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}

func compareBools(a, b bool) int {
	rank := map[bool]int{true: 1}
	return rank[a] - rank[b]
}

// compareValues is the order that keys must have.
func compareValues(a, b reflect.Value) int {
	a, b = open(a), open(b)
	switch p := a.Addr().Interface().(type) {
	case *time.Time:
		return p.Compare(b.Interface().(time.Time))
	case *netip.Addr:
		return p.Compare(b.Interface().(netip.Addr))
	case *big.Int:
		return p.Cmp(b.Addr().Interface().(*big.Int))
	}
	switch kind := a.Kind(); {
	case kind == reflect.Bool:
		return compareBools(a.Bool(), b.Bool())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.CanComplex():
		x, y := a.Complex(), b.Complex()
		return cmp.Or(cmp.Compare(real(x), real(y)), cmp.Compare(imag(x), imag(y)))
	case kind == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case kind != reflect.Struct && kind != reflect.Array && (a.IsNil() || b.IsNil()):
		return compareBools(!a.IsNil(), !b.IsNil())
	}
	return slices.CompareFunc(parts(a), parts(b), compareValues)
}

// parts lists what a composite holds, in key order. A map's keys and elements are copies.
func parts(v reflect.Value) (out []reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "_" {
				out = append(out, v.Field(i))
			}
		}
	case reflect.Pointer:
		out = append(out, v.Elem())
	case reflect.Map:
		var entries [][]reflect.Value
		for k, e := range v.Seq2() {
			entries = append(entries, []reflect.Value{addressable(k), addressable(e)})
		}
		slices.SortFunc(entries, func(a, b []reflect.Value) int { return slices.CompareFunc(a, b, compareValues) })
		out = slices.Concat(entries...)
	default:
		for i := range v.Len() {
			out = append(out, v.Index(i))
		}
	}
	return out
}

// scribble zeroes all the memory that user code could change through v.
func scribble(v reflect.Value) {
	v = open(v)
	switch v.Interface().(type) {
	case time.Time, netip.Addr:
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && v.IsNil():
	case slices.Contains([]reflect.Kind{reflect.Struct, reflect.Array, reflect.Slice, reflect.Pointer, reflect.Map}, kind):
		for _, part := range parts(v) {
			scribble(part)
		}
	}
	if v.Kind() == reflect.Map {
		v.Clear()
	}
	v.SetZero()
}
