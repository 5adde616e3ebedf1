package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A freedom is how an operator's rows may differ from the model's.
type freedom int

const (
	exact      freedom = iota
	keyOrder           // only the rows of each key keep their order
	anyOrder           // the same multiset
	subset             // some of the rows, in order
	repetition         // as subset, and a row may repeat
)

// evaluate is the model of an operator, given the partitions of one input and the rows of the other.
func evaluate(s Step, parts [][]Row, b []Row) (out []Row, f freedom) {
	a := slices.Concat(parts...)
	emit := func(r Row) { out = append(out, r) }
	switch op := strings.TrimPrefix(s.Op, "Pairs."); op {
	case "Slice", "Range", "Read":
		for i := range s.Rows {
			emit(s.row(i))
		}
	case "Map", "TryMap", "MapPairs":
		out = mapped(a, s.change)
	case "Filter":
		out = filtered(a, s.keep)
	case "FlatMap", "FlatMapPairs":
		out = slices.Concat(mapped(a, s.expand)...)
	case "MapPartitions":
		for i, part := range parts {
			s.scan(i, slices.Values(part), emit)
		}
	case "KeyBy", "Values":
		out = mapped(a, func(r Row) Row { return Row{s.key(r.Value), r.Value} })
	case "Keys":
		out = mapped(a, func(r Row) Row { return Row{r.Key, 1} })
	case "MapValues":
		out = mapped(a, func(r Row) Row { return Row{r.Key, mix(r.Value, s.Salt)} })
	case "FlatMapValues":
		for _, r := range a {
			for _, v := range s.spread(r.Value) {
				emit(Row{r.Key, v})
			}
		}
	case "Union":
		out = slices.Concat(a, b)
	case "Distinct":
		return slices.Compact(sorted(a, compareRows)), anyOrder
	case "Intersect":
		other := setOf(b)
		return filtered(slices.Compact(sorted(a, compareRows)), func(r Row) bool { return other[r] }), anyOrder
	case "Subtract":
		other := setOf(filtered(b, s.keep))
		return filtered(a, func(r Row) bool { return !other[r] }), anyOrder
	case "Cartesian":
		for _, left := range a {
			for _, right := range b {
				emit(s.merge(left, right))
			}
		}
		return out, anyOrder
	case "Zip":
		out = mapped(a, func(r Row) Row { return s.merge(r, s.change(r)) })
	case "WithIndex":
		for i, r := range a {
			emit(s.index(int64(i), r))
		}
	case "Sample":
		return a, subset
	case "SampleWithReplacement":
		return a, repetition
	case "RandomSplit", "Repartition":
		return a, anyOrder
	case "Coalesce", "ShufflePartitions", "Cache", "CacheIn":
		out = a
	case "PartitionByHash", "PartitionByRange":
		return a, keyOrder
	case "PartitionBy":
		out = sorted(a, func(x, y Row) int { return x.Key%s.N - y.Key%s.N })
	case "KeyRange":
		low, high := s.bounds()
		out = filtered(a, func(r Row) bool { return low <= r.Key && r.Key <= high })
	case "SortBy", "SortFunc":
		out = sorted(a, func(x, y Row) int { return s.score(x) - s.score(y) })
	case "SortByDesc":
		out = sorted(a, func(x, y Row) int { return s.score(y) - s.score(x) })
	case "SortByKey":
		out = sorted(a, compareKeys)
	case "SortByKeyDesc":
		out = sorted(a, func(x, y Row) int { return y.Key - x.Key })
	case "SortWithinPartitions":
		for _, part := range parts {
			out = append(out, sorted(part, compareKeys)...)
		}
	default:
		return evaluateByKey(s, a, b)
	}
	return out, exact
}

func evaluateByKey(s Step, a, b []Row) (out []Row, f freedom) {
	left, right := byKey(a), byKey(b)
	for key := range maxKeys {
		l, r := left[key], right[key]
		emit := func(v int) { out = append(out, Row{key, v}) }
		switch s.Op {
		case "ReduceByKey", "AggregateByKey":
			if len(l) > 0 {
				emit(reduce(l))
			}
		case "Groups.Map":
			if len(l) > 0 {
				emit(summary(key, l, l))
			}
		case "Groups.FlatMap":
			for i, v := range l[:min(len(l), s.limit())] {
				emit(mix(key, i, v))
			}
		case "CoGroup":
			if len(l)+len(r) > 0 {
				emit(summary(key, l, r))
			}
		case "Join", "LeftJoin", "RightJoin", "FullJoin":
			join(s.Op, key, l, r, emit)
			f = anyOrder
		default:
			panic("no model of " + s.Op)
		}
	}
	return out, max(f, keyOrder)
}

func join(op string, key int, left, right []int, emit func(int)) {
	for _, v := range left {
		for _, w := range right {
			emit(joined(key, v, w, true, true))
		}
		if len(right) == 0 && (op == "LeftJoin" || op == "FullJoin") {
			emit(joined(key, v, 0, true, false))
		}
	}
	if len(left) == 0 && (op == "RightJoin" || op == "FullJoin") {
		for _, w := range right {
			emit(joined(key, 0, w, false, true))
		}
	}
}

// reduce starts from 0, which is the identity of combine.
func reduce(values []int) (total int) {
	for _, v := range values {
		total = combine(total, v)
	}
	return total
}

// allows reports how got differs from want by more than the freedom.
func (f freedom) allows(got, want []Row) error {
	switch f {
	case keyOrder:
		return differ(sorted(got, compareKeys), sorted(want, compareKeys))
	case anyOrder:
		return differ(sorted(got, compareRows), sorted(want, compareRows))
	case subset, repetition:
		for i, r := range got {
			at := slices.Index(want, r)
			if at < 0 {
				return fmt.Errorf("row %d of the sample, %v, is not in the rest of the input", i, r)
			}
			want = want[at+bit(f == subset):]
		}
		return nil
	}
	return differ(got, want)
}

// checkPlaces checks what an operator promises about its partitions.
func checkPlaces(s Step, parts [][]Row) error {
	byKey := strings.HasPrefix(s.Op, "PartitionBy")
	if (byKey || s.Op == "Repartition") && len(parts) != s.N || strings.HasSuffix(s.Op, "Coalesce") && len(parts) > s.N {
		return fmt.Errorf("there are %d partitions", len(parts))
	}
	if !byKey {
		return nil
	}
	homes, floor := map[int]int{}, -1
	for i, part := range parts {
		for _, r := range part {
			home, seen := homes[r.Key]
			if seen && home != i || s.Op == "PartitionBy" && r.Key%s.N != i || s.Op == "PartitionByRange" && r.Key <= floor {
				return fmt.Errorf("key %d does not belong in partition %d", r.Key, i)
			}
			homes[r.Key] = i
		}
		for _, r := range part {
			floor = max(floor, r.Key)
		}
	}
	return nil
}

func differ(got, want []Row) error {
	if slices.Equal(got, want) {
		return nil
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	return fmt.Errorf("got %d rows, want %d; from row %d, got %v, want %v",
		len(got), len(want), i, got[i:min(i+4, len(got))], want[i:min(i+4, len(want))])
}

func compareKeys(a, b Row) int { return a.Key - b.Key }
func compareRows(a, b Row) int { return cmp.Or(a.Key-b.Key, a.Value-b.Value) }

func sorted(rows []Row, compare func(a, b Row) int) []Row {
	return slices.SortedStableFunc(slices.Values(rows), compare)
}

func byKey(rows []Row) map[int][]int {
	groups := map[int][]int{}
	for _, r := range rows {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

func setOf(rows []Row) map[Row]bool {
	set := map[Row]bool{}
	for _, r := range rows {
		set[r] = true
	}
	return set
}
