package model

import (
	"iter"
	"slices"
)

// These are the user's functions, which the model and the engine both call.

const valueBits = 30

// mix returns a value that depends on all the numbers and on their order.
func mix(numbers ...int) int {
	h := uint64(0x9e3779b97f4a7c15)
	for _, n := range numbers {
		h = (h ^ uint64(n)) * 0xbf58476d1ce4e5b9
		h ^= h >> 29
	}
	return int(h * 0x94d049bb133111eb >> (64 - valueBits))
}

// combine is associative but not commutative: it composes the maps x -> ax+b, with an odd a.
func combine(first, second int) int {
	const half, mask = valueBits / 2, 1<<(valueBits/2) - 1
	a, b := first>>half*2+1, second>>half*2+1
	return (a*b>>1&mask)<<half | (first&mask*b+second)&mask
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// key chooses one of the step's keys. They lie apart, and include the first and the last.
func (s Step) key(n int) int {
	if n = mix(n, s.Salt); s.Hot && n%10 > 0 {
		n = s.Salt
	}
	return n % s.Keys * (maxKeys - 1) / max(s.Keys-1, 1)
}

// row makes a row from a number. With some salts, whole rows repeat.
func (s Step) row(n int) Row {
	if s.Salt%3 == 0 {
		return Row{s.key(n), mix(n, 1) % 3}
	}
	return Row{s.key(n), mix(n, s.Salt, 1)}
}

func (s Step) change(r Row) Row     { return s.row(mix(r.Key, r.Value)) }
func (s Step) keep(r Row) bool      { return s.N != 9 && mix(r.Key, r.Value, s.Salt)%4 > 0 }
func (s Step) score(r Row) int      { return s.key(r.Value) - maxKeys/2 }
func (s Step) merge(a, b Row) Row   { return s.row(mix(a.Key, a.Value, b.Key, b.Value)) }
func (s Step) bounds() (lo, hi int) { return s.key(1) / 2, s.key(2) }
func (s Step) limit() int           { return (s.N - 1) * (1 + s.Salt%40) }

func (s Step) index(i int64, r Row) Row { return Row{r.Key, mix(int(i), r.Value)} }

// spread makes up to three values of one.
func (s Step) spread(value int) (values []int) {
	for i := range mix(value, s.Salt) % 4 {
		values = append(values, mix(value, i))
	}
	return values
}

func (s Step) expand(r Row) (rows []Row) {
	for _, v := range s.spread(r.Value) {
		rows = append(rows, s.row(v+r.Key))
	}
	return rows
}

// scan gives running totals. With some salts it stops before its input ends.
func (s Step) scan(part int, rows iter.Seq[Row], emit func(Row)) {
	total, n := part, 0
	for r := range rows {
		total = mix(total, r.Value)
		emit(Row{r.Key, total})
		if n++; s.Salt%4 == 0 && n > s.limit() {
			return
		}
	}
}

// summary depends on a key and on the values of each side, in order.
func summary(key int, sides ...[]int) int {
	for _, values := range sides {
		key = mix(key, len(values), mix(values...))
	}
	return key
}

func joined(key, left, right int, hasLeft, hasRight bool) int {
	return mix(key, left, right, bit(hasLeft), bit(hasRight))
}

func number(r Row) float64 { return float64(r.Value%101 - 50) }

func edges() []float64 { return []float64{-49, -10, 0, 1, 40} }

func mapped[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

func filtered(rows []Row, keep func(Row) bool) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !keep(r) })
}
