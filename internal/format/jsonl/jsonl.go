// Package jsonl decodes lines of JSON into one Go type, with the meaning of encoding/json.
//
// A type is compiled to a tree of nodes, which store values straight into memory. They take
// only what they are sure of: a part of the type that they do not know goes to encoding/json,
// and so does a whole line that they give up on. So every error is encoding/json's own.
//
// A parsing function takes the address of its first byte, and returns that of the byte after
// its last, or nil to give up. None passes a newline, so they need no other bound.
package jsonl

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/cell"
)

// maxDepth is the nesting at which a line is left to encoding/json, which has a limit of its own.
const maxDepth = 100

var (
	// ErrBlank is the error for a line that has only white space.
	ErrBlank = errors.New("the line is blank")
	// ErrNotUTF8 is the error for bytes that encoding/json would replace silently.
	ErrNotUTF8 = errors.New("the line is not valid UTF-8: set JSONOptions.Encoding")
)

// A Decoder learns the order of keys from the lines it sees, so it is for one goroutine.
type Decoder struct {
	// Preset, if set, stores defaults in the zero value before a line is decoded over them.
	Preset func(line string, out unsafe.Pointer) error

	root  *node
	lends bool
}

// NewDecoder returns a Decoder for t.
func NewDecoder(t reflect.Type) Decoder {
	c := compiler{map[reflect.Type]*node{}, new(cell.Arena)}
	d := Decoder{root: c.node(t)}
	for _, n := range c.nodes {
		d.lends = d.lends || n.kind == foreignKind || n.kind == unmarshalerKind
	}
	return d
}

// Lends reports whether lines may reach methods of the user's, which could keep them.
func (d *Decoder) Lends() bool { return d.lends }

// Decode stores line in the zero value at out. In memory, line must be followed by LF or
// CRLF, and [cell.Tail] more bytes.
func (d *Decoder) Decode(line string, out unsafe.Pointer) error {
	if (d.Preset == nil || d.Preset(line, out) == nil) && d.fast(line, out) {
		return nil
	}
	into := reflect.NewAt(d.root.t, out)
	switch into.Elem().SetZero(); {
	case strings.TrimSpace(line) == "":
		return ErrBlank
	case !utf8.ValidString(line):
		return ErrNotUTF8
	case d.Preset != nil:
		if err := d.Preset(line, out); err != nil {
			return err
		}
	}
	return json.Unmarshal(unsafe.Slice(unsafe.StringData(line), len(line)), into.Interface())
}

func (d *Decoder) fast(line string, out unsafe.Pointer) bool {
	if line == "" {
		return false
	}
	p := unsafe.Pointer(unsafe.StringData(line))
	switch n := d.root; {
	case n.kind == objectKind && at(p) == '{':
		p = n.object(p, out, 0)
	case n.kind == foreignKind:
		return false
	default:
		p = n.decode(p, out, 0)
	}
	return p != nil && at(skipSpace(p)) == '\n'
}
