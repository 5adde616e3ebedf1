package jsonl

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

type kind uint8

const (
	foreignKind kind = iota // left to encoding/json
	unwantedKind
	stringKind
	boolKind
	intKind
	uintKind
	float32Kind
	float64Kind
	pointerKind
	sliceKind
	arrayKind
	objectKind
	unmarshalerKind
)

// A node decodes the values of one type.
type node struct {
	kind kind
	t    reflect.Type
	size uintptr
	elem *node // of a pointer, a slice or an array

	strings *cell.Arena // shared by all nodes
	length  int         // that a slice last had

	fields  []field
	opening member             // stands before an object's first member
	members map[string]*member // by their text
}

// unwanted is the node of a key that no field takes.
var unwanted = &node{kind: unwantedKind}

type field struct {
	name   string
	offset uintptr
	node   *node
}

// A compiler holds the nodes made so far, so that a type may contain itself.
type compiler struct {
	nodes   map[reflect.Type]*node
	strings *cell.Arena
}

func (c compiler) node(t reflect.Type) *node {
	if n := c.nodes[t]; n != nil {
		return n
	}
	n := &node{t: t, size: t.Size(), strings: c.strings}
	c.nodes[t] = n
	n.kind = c.kindOf(n)
	return n
}

func (c compiler) kindOf(n *node) kind {
	t := n.t
	pointer := reflect.PointerTo(t)
	switch _, streams := pointer.MethodByName("UnmarshalJSONFrom"); {
	case streams, t == reflect.TypeFor[json.Number]():
		return foreignKind
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return unmarshalerKind
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return foreignKind
	}
	switch t.Kind() {
	case reflect.String:
		return stringKind
	case reflect.Bool:
		return boolKind
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return intKind
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return uintKind
	case reflect.Float32:
		return float32Kind
	case reflect.Float64:
		return float64Kind
	case reflect.Pointer:
		n.elem = c.node(t.Elem())
		return pointerKind
	case reflect.Slice:
		if t.Elem().Kind() != reflect.Uint8 { // bytes are in base64
			n.elem = c.node(t.Elem())
			return sliceKind
		}
	case reflect.Array:
		n.elem = c.node(t.Elem())
		return arrayKind
	case reflect.Struct:
		if c.addFields(n, t, 0) {
			return objectKind
		}
	}
	return foreignKind
}

// addFields lists the fields of t, which lies at offset in n's type. It reports false if they
// need encoding/json's finer rules: for names that clash, embedded pointers, and tag options.
func (c compiler) addFields(n *node, t reflect.Type, offset uintptr) bool {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-", !f.IsExported() && !f.Anonymous:
			continue
		case f.Anonymous && tag == "" && f.Type.Kind() == reflect.Struct:
			if c.node(f.Type).kind != objectKind || !c.addFields(n, f.Type, offset+f.Offset) {
				return false
			}
			continue
		case f.Anonymous, !plainTag(name, options), f.Type.Name() == "" && hasMethods(f.Type):
			return false
		case name == "":
			name = f.Name
		}
		if n.field(name) != nil {
			return false
		}
		n.fields = append(n.fields, field{name, offset + f.Offset, c.node(f.Type)})
	}
	return true
}

// hasMethods reports whether a struct has methods, which one with no name gets by embedding.
func hasMethods(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && reflect.PointerTo(t).NumMethod() > 0
}

func plainTag(name, options string) bool {
	for option := range strings.SplitSeq(options, ",") {
		if option != "" && option != "omitempty" && option != "omitzero" {
			return false
		}
	}
	return name != "-" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.@$#:/ ", r)
	})
}

// field returns the field that takes a key, or nil.
func (n *node) field(key string) *field {
	if i := slices.IndexFunc(n.fields, func(f field) bool { return strings.EqualFold(f.name, key) }); i >= 0 {
		return &n.fields[i]
	}
	return nil
}
