package plan

// A Portion is one task's share of the partitions of a stage's input: those from From.Part to
// To.Part, with the first starting and the last ending at the given bytes.
type Portion struct{ From, To Cut }

// A Cut is a place in a dataset: At bytes into a partition that has Of.
type Cut struct {
	Part   int
	At, Of int64
}

// A Slice is the part of one partition that a task is to compute: the bytes from From to To,
// of Of. The zero Slice is all of it. Neighbouring slices give the partition's rows, in order.
type Slice struct{ From, To, Of int64 }

// Whole reports whether s is all of its partition.
func (s Slice) Whole() bool { return s.From == 0 && s.To == s.Of }

// Parts is the partitions [first, end) that the portion touches.
func (s Portion) Parts() (first, end int) {
	if s.From == s.To || s.To.At == 0 {
		return s.From.Part, s.To.Part
	}
	return s.From.Part, s.To.Part + 1
}

// Slice is what the portion has of one of its partitions.
func (s Portion) Slice(part int) (slice Slice) {
	if part == s.From.Part && s.From.At > 0 {
		slice = Slice{s.From.At, s.From.Of, s.From.Of}
	}
	if part == s.To.Part {
		slice.To, slice.Of = s.To.At, s.To.Of
	}
	return slice
}

// minSplit is the smallest partition worth reading more than once.
const minSplit = 256 << 10

// Divide shares partitions of the given sizes between tasks, in order and about evenly: small
// ones go together, and one that is larger than a share is cut into at most that many pieces.
// The task of each piece reads the whole partition, so pieces should be few.
func Divide(sizes []int64, tasks, pieces int) []Portion {
	var total int64
	for _, size := range sizes {
		total += size
	}
	// A partition costs something even if it is empty.
	overhead := total/int64(len(sizes))/16 + 1
	total += overhead * int64(len(sizes))
	spans := make([]Portion, tasks)
	part, before := 0, int64(0)
	for i := 1; i < tasks; i++ {
		want := int64(float64(total) * float64(i) / float64(tasks))
		for ; part < len(sizes)-1 && before+sizes[part]+overhead <= want; part++ {
			before += sizes[part] + overhead
		}
		size, cut := sizes[part], Cut{Part: part}
		steps := int64(1)
		if size >= minSplit && size > total/int64(tasks)*3/2 {
			steps = int64(pieces)
		}
		// The cut goes to the nearest of the partition's ends and steps.
		switch step := (2*(want-before)*steps/(size+overhead) + 1) / 2; {
		case step >= steps:
			cut.Part++
		case step > 0:
			cut.At, cut.Of = size*step/steps, size
		}
		spans[i-1].To, spans[i].From = cut, cut
	}
	spans[tasks-1].To = Cut{Part: len(sizes)}
	return spans
}

// Spanned is the node of root's stage that divides the stage's input between its tasks, or
// nil if each task has one partition.
func Spanned(root *Node) *Node {
	for n := root; ; n = n.Deps[0] {
		switch {
		case n != root && n.Kind != Narrow:
			return nil
		case n.Spans:
			return n
		case len(n.Deps) != 1 || n.Reads != Same:
			return nil
		}
	}
}

// Feeders lists the shuffles that each partition of n is computed from, if it is computed
// from the same partition of those and from nothing else but broadcasts.
func Feeders(n *Node) (shuffles []*Node, ok bool) {
	seen := map[*Node]bool{}
	for stack := []*Node{n}; len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		switch {
		case seen[n]:
		case n.Kind == Shuffle:
			shuffles = append(shuffles, n)
		case n.Kind == Cache || n.Reads != Same || len(n.Deps) == 0:
			return nil, false
		case n.Broadcasts:
			stack = append(stack, n.Deps[0])
		default:
			stack = append(stack, n.Deps...)
		}
		seen[n] = true
	}
	return shuffles, true
}
