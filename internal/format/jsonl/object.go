package jsonl

import (
	"encoding/binary"
	"strings"
	"unsafe"
)

// An object's node remembers so many members, of at most so many bytes.
const (
	maxMembers     = 1024
	maxMemberBytes = 256
)

// A member is the text that leads from one value of an object to the next, such as
// `, "name": `. Lines of a file mostly repeat it, so that comparing it with what came next
// the last time takes the place of parsing a key and looking it up.
type member struct {
	words, masks [2]uint64 // of the start of text
	text         string

	kind   kind // of node
	offset uintptr
	node   *node

	next, other *member // what last followed, and what did before that
}

func (m *member) isAt(p unsafe.Pointer) bool {
	return (load(p, 0)^m.words[0])&m.masks[0]|(load(p, 8)^m.words[1])&m.masks[1] == 0
}

// restIsAt compares what isAt does not. It stops at the first word that differs, so it does
// not go far past a newline.
func (m *member) restIsAt(p unsafe.Pointer) bool {
	text := unsafe.Pointer(unsafe.StringData(m.text))
	for i := 16; i < len(m.text); i += 8 {
		if i := min(i, len(m.text)-8); load(p, i) != load(text, i) {
			return false
		}
	}
	return true
}

// object decodes the object at p into the struct at out.
func (n *node) object(p, out unsafe.Pointer, depth int) unsafe.Pointer {
	for last := &n.opening; ; {
		m := last.next
		if m == nil || !m.isAt(p) || len(m.text) > 16 && !m.restIsAt(p) {
			var end unsafe.Pointer
			if m, end = n.follower(last, p); m == nil {
				return end
			}
		}
		p = unsafe.Add(p, len(m.text))
		switch to, first := unsafe.Add(out, m.offset), at(p); {
		case m.kind == stringKind && first == '"':
			p = n.string(p, (*string)(to))
		case m.kind == float64Kind && first-'-' <= '9'-'-':
			p = parseFloat64(p, (*float64)(to))
		case m.kind == intKind && first-'-' <= '9'-'-':
			p = m.node.integer(p, to)
		case m.kind == unwantedKind:
			p = skipValue(p, depth)
		default:
			p = m.node.decode(p, to, depth)
		}
		if p == nil {
			return nil
		}
		if last = m; at(p) == '}' {
			return unsafe.Add(p, 1)
		}
	}
}

// follower returns the member at p, which is not the one expected after last. If there is
// none, it returns the end of the object, or nil.
func (n *node) follower(last *member, p unsafe.Pointer) (*member, unsafe.Pointer) {
	m := last.other
	if m == nil || !m.isAt(p) || !m.restIsAt(p) {
		key := skipSpace(p)
		switch first := last == &n.opening; {
		case first:
			if key = skipSpace(unsafe.Add(key, 1)); at(key) == '}' {
				return nil, unsafe.Add(key, 1)
			}
		case at(key) == '}':
			return nil, unsafe.Add(key, 1)
		case at(key) == ',':
			key = skipSpace(unsafe.Add(key, 1))
		default:
			return nil, nil
		}
		value := skipKey(key)
		if value == nil {
			return nil, nil
		}
		text := between(p, skipSpace(value))
		if m = n.members[text]; m == nil {
			m = n.newMember(text, key)
			if len(n.members) >= maxMembers || len(text) > maxMemberBytes {
				return m, nil
			}
			if n.members == nil {
				n.members = map[string]*member{}
			}
			m.text = strings.Clone(text)
			n.members[m.text] = m
		}
	}
	last.next, last.other = m, last.next
	return m, nil
}

func (n *node) newMember(text string, key unsafe.Pointer) *member {
	m := &member{text: text, kind: unwantedKind, node: unwanted}
	var name string
	n.string(key, &name)
	if f := n.field(name); f != nil {
		m.kind, m.offset, m.node = f.node.kind, f.offset, f.node
	}
	var start, mask [16]byte
	for i := range copy(start[:], text) {
		mask[i] = 0xff
	}
	for i := range m.words {
		m.words[i], m.masks[i] = binary.LittleEndian.Uint64(start[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	return m
}
