package codec

import "unsafe"

// clone stores a deep copy of the value of type n at src in dst. The two may be the same address.
func (s *state) clone(n *node, dstBase, srcBase unsafe.Pointer, depth int) {
	ops := n.value.ops
	for i := range ops {
		o := &ops[i]
		dst, src := unsafe.Add(dstBase, o.offset), unsafe.Add(srcBase, o.offset)
		switch o.code {
		case opRaw:
			storeRaw(dst, bytesAt(src, o.size))
		case opString:
			*(*string)(dst) = string(stringBytes(*(*string)(src)))
		case opArray:
			s.cloneRun(o.elem, dst, src, o.count(), depth)
		case opLeaf:
			o.leaf.clone(dst, src)
		default:
			s.cloneReference(o, dst, src, depth)
		}
	}
}

func (s *state) cloneRun(n *node, dst, src unsafe.Pointer, count, depth int) {
	for i := range count {
		s.clone(n, n.at(dst, i), n.at(src, i), depth)
	}
}

func (s *state) cloneReference(o *op, dst, src unsafe.Pointer, depth int) {
	switch target := *(*unsafe.Pointer)(src); {
	case target == nil:
		o.setNil(dst)
	case o.code == opFlatSlice:
		count := (*sliceHeader)(src).len
		*(*sliceHeader)(dst) = sliceHeader{copyFlat(bytesAt(target, count*o.elem.size)), count, count}
	case o.code == opSlice:
		count := (*sliceHeader)(src).len
		s.cloneRun(o.elem, o.makeSlice(dst, count), target, count, s.enter(target, o.elem, count, depth))
	case o.code == opPointer:
		fresh := o.elem.alloc()
		s.clone(o.elem, fresh, target, s.enter(target, o.elem, 1, depth))
		*(*unsafe.Pointer)(dst) = fresh
	default:
		s.cloneMap(o, dst, src, depth)
	}
}
