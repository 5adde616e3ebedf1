package codec

import "unsafe"

// heapSize estimates the memory that the value of type n at base refers to. Leaves count for nothing: what they
// point to is shared by many values.
func (s *state) heapSize(n *node, base unsafe.Pointer, depth int) int {
	total := 0
	ops := n.value.ops
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.code {
		case opString:
			total += len(*(*string)(p))
		case opFlatSlice:
			total += (*sliceHeader)(p).cap * o.elem.size
		case opSlice:
			h := (*sliceHeader)(p)
			total += h.cap*o.elem.size + s.heapSizeRun(o.elem, h.data, h.len, s.enter(h.data, o.elem, h.len, depth))
		case opArray:
			total += s.heapSizeRun(o.elem, p, o.count(), depth)
		case opPointer:
			if target := *(*unsafe.Pointer)(p); target != nil {
				total += o.elem.size + s.heapSize(o.elem, target, s.enter(target, o.elem, 1, depth))
			}
		case opMap:
			if *(*unsafe.Pointer)(p) != nil {
				total += s.mapHeapSize(o, p, depth)
			}
		default:
		}
	}
	return total
}

func (s *state) heapSizeRun(n *node, first unsafe.Pointer, count, depth int) int {
	total := 0
	for i := range count {
		total += s.heapSize(n, n.at(first, i), depth)
	}
	return total
}
