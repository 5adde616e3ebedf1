package codec

import "reflect"

// node is the program for one type. Struct fields are inlined into it; whatever is repeated or reached through a
// reference has a node of its own, which is how recursive types stay finite.
type node struct {
	rtype reflect.Type
	size  int
	align int
	flat  bool
	mask  mask // of a flat type
	value program
	key   program
}

type program struct {
	ops []op
	// least is the number of bytes that the ops always take, not counting what their references lead to.
	least int
}

// op handles the memory at one offset of a value. No op has size zero, so its address is never past the end.
type op struct {
	code   opcode
	offset int
	size   int
	sign   uint64       // opInt: the sign bit, or 0 if unsigned
	rtype  reflect.Type // the type at offset; meaningless for a merged opRaw
	elem   *node        // arrays, slices, pointers and maps
	mapKey *node
	leaf   *leaf
	mask   mask // opRaw in a value program
}

type opcode uint8

const (
	opRaw opcode = iota
	opString
	opFlatSlice // in a key program, only a slice of bytes
	opSlice
	opArray
	opPointer
	opMap
	opLeaf

	// Only in key programs.
	opBool
	opInt
	opFloat
)

type compiler map[reflect.Type]*node

// compile builds the node of a type that inspect has accepted.
func compile(rt reflect.Type) *node {
	c := compiler{}
	root := c.node(rt)
	for _, n := range c {
		n.value.least = leastBytes(n, false)
		n.key.least = leastBytes(n, true)
	}
	return root
}

func (c compiler) node(rt reflect.Type) *node {
	if n := c[rt]; n != nil {
		return n
	}
	n := &node{rtype: rt, size: int(rt.Size()), align: rt.Align(), flat: isFlat(rt)}
	c[rt] = n
	c.emitValue(&n.value, rt, 0)
	c.emitKey(&n.key, rt, 0)
	if n.flat && n.size > 0 {
		n.mask = n.value.ops[0].mask
	}
	return n
}

func (c compiler) emitValue(p *program, rt reflect.Type, offset int) {
	o := op{offset: offset, size: int(rt.Size()), rtype: rt, leaf: leafFor(rt)}
	switch {
	case o.size == 0:
	case isFlat(rt):
		o.mask = maskOf(rt)
		p.addRaw(o, true)
	case o.leaf != nil && !o.leaf.keyOnly():
		p.add(opLeaf, o)
	case rt.Kind() == reflect.Struct:
		for i := range rt.NumField() {
			if f := rt.Field(i); f.Name != "_" || !isFlat(f.Type) {
				c.emitValue(p, f.Type, offset+int(f.Offset))
			}
		}
	default:
		c.emitComposite(p, o, isFlat)
	}
}

func (c compiler) emitKey(p *program, rt reflect.Type, offset int) {
	o := op{offset: offset, size: int(rt.Size()), rtype: rt, leaf: leafFor(rt)}
	switch kind := rt.Kind(); {
	case o.size == 0:
	case o.leaf != nil:
		p.add(opLeaf, o)
	case kind == reflect.Bool:
		p.add(opBool, o)
	case reflect.Int <= kind && kind <= reflect.Int64:
		o.sign = 1 << (8*o.size - 1)
		p.add(opInt, o)
	case reflect.Uint <= kind && kind <= reflect.Uintptr:
		p.add(opInt, o)
	case kind == reflect.Float32 || kind == reflect.Float64:
		p.add(opFloat, o)
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		o.size /= 2
		p.add(opFloat, o)
		o.offset += o.size
		p.add(opFloat, o)
	case kind == reflect.Array && isByte(rt.Elem()):
		p.addRaw(o, false)
	case kind == reflect.Struct:
		for i := range rt.NumField() {
			if f := rt.Field(i); f.Name != "_" {
				c.emitKey(p, f.Type, offset+int(f.Offset))
			}
		}
	default:
		c.emitComposite(p, o, isByte)
	}
}

// emitComposite adds the op for a string, array, slice, pointer or map. verbatim says which slice elements are
// their own encoding.
func (c compiler) emitComposite(p *program, o op, verbatim func(reflect.Type) bool) {
	kind := o.rtype.Kind()
	if kind == reflect.String {
		p.add(opString, o)
		return
	}
	o.elem = c.node(o.rtype.Elem())
	switch {
	case kind == reflect.Array:
		p.add(opArray, o)
	case kind == reflect.Pointer:
		p.add(opPointer, o)
	case kind == reflect.Map:
		o.mapKey = c.node(o.rtype.Key())
		p.add(opMap, o)
	case verbatim(o.rtype.Elem()):
		p.add(opFlatSlice, o)
	default:
		p.add(opSlice, o)
	}
}

func isByte(rt reflect.Type) bool { return rt.Kind() == reflect.Uint8 }

func (p *program) add(code opcode, o op) {
	o.code = code
	p.ops = append(p.ops, o)
}

// addRaw adds a plain copy, or extends the previous one if the two touch or may take in the padding between them.
func (p *program) addRaw(o op, spanPadding bool) {
	if n := len(p.ops); n > 0 {
		if last := &p.ops[n-1]; last.code == opRaw && (spanPadding || last.offset+last.size == o.offset) {
			last.mask = joinMasks(last, &o)
			last.size = o.offset + o.size - last.offset
			return
		}
	}
	p.add(opRaw, o)
}

// count is the length of an opArray.
func (o *op) count() int { return o.size / o.elem.size }

func leastBytes(n *node, key bool) int {
	ops := n.value.ops
	if key {
		ops = n.key.ops
	}
	total := 0
	for i := range ops {
		switch o := &ops[i]; o.code {
		case opRaw, opBool, opInt, opFloat:
			total += o.size
		case opArray:
			total += o.count() * leastBytes(o.elem, key)
		default:
			total++
		}
	}
	return total
}
