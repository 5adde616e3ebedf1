package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/store/coding"
)

const rowsCounter = "rows"

// importing says how rows of files become entries. With no keys, they are in the form of an export.
type importing struct {
	keys          []string
	value, format string
	csv           format.CSVOptions
	replace       bool
}

// exportColumns are those of an export. An import needs only the first two.
var exportColumns = []string{"key", "value", "expires", "encoding"}

// wanted returns the columns that must be there, the keys first.
func (o importing) wanted() []string {
	switch {
	case len(o.keys) == 0:
		return exportColumns[:2]
	case o.value == "" || slices.Contains(o.keys, o.value):
		return o.keys
	}
	return append(slices.Clip(o.keys), o.value)
}

func (o importing) read(e *brasa.Engine, paths []string) brasa.Dataset[rawEntry] {
	return driver.Wrap[brasa.Dataset[rawEntry]](driver.Of(e).Describe("import", nil, func(b *driver.Build, _ []*driver.Ref) *driver.Ref {
		in, err := format.Plan(b.Context, paths, b.Driver.SplitBytes)
		if b.Err = err; err != nil {
			return nil
		}
		if o.replace && in.Bytes == 0 { // as a failed export leaves
			b.Err = errors.New("the files are empty, so nothing was replaced; to remove all keys, use brasa kv drop")
			return nil
		}
		for _, file := range in.Files {
			if o.formatOf(file) == "" {
				b.Err = unknownFormat(file.Path)
				return nil
			}
		}
		ref := b.Add(importOp{o, in}, in.Partitions())
		ref.Traits = plan.Traits{Bytes: float64(in.Bytes), Fresh: true}
		return ref
	}))
}

type importOp struct {
	importing
	input *format.Input
}

func (op importOp) Each(t *exec.Task, n *plan.Node, part int, emit func(rawEntry)) {
	var rows int64
	take := func(e rawEntry, err error) {
		if rows++; err != nil {
			t.FailIn(n, err)
		}
		emit(e)
	}
	for piece := range format.Ahead(&t.Cursor, op.input.Pieces(part)) {
		var err error
		if op.formatOf(piece.File) == asJSONL {
			entry := op.fromJSON()
			err = format.Lines(piece, &t.Cursor, func(line string) {
				if line = strings.TrimSpace(line); line != "" {
					take(entry(line))
				}
			})
		} else {
			err = format.Table(piece, op.csv, op.wanted(), &t.Cursor, func(h format.Header) (func([]string), error) {
				entry, err := op.fromCells(piece.File.Path, h)
				return func(cells []string) { take(entry(cells)) }, err
			})
		}
		if t.At = (format.Place{}); err != nil {
			if missing, ok := errors.AsType[*format.ColumnError](err); ok {
				err = fmt.Errorf("%s: %w", piece.File.Path, op.missing(missing.Found))
			}
			t.FailIn(n, t.Unshared("the input", err))
		}
	}
	t.Count(exec.Tally{Node: n, Part: part, Sums: map[string]int64{rowsCounter: rows}, Whole: true})
}

const keyAdvice = "name the key's column with --key, and the value's with --value unless it is the whole row"

func (o importing) missing(found string) error {
	return fmt.Errorf("%q must all be among the columns, which are %s: %s", o.wanted(), found, keyAdvice)
}

// joiner returns a slice for the texts of the key's columns, and a function that gives their key.
// Several are encoded as package kv does a struct of strings.
func (o importing) joiner() (parts []string, key func() (string, error)) {
	array := reflect.New(reflect.ArrayOf(len(o.keys), reflect.TypeFor[string]()))
	parts, keys := array.Elem().Slice(0, len(o.keys)).Interface().([]string), coding.For(array.Type().Elem(), true)
	var b []byte
	return parts, func() (_ string, err error) {
		switch i := slices.Index(parts, ""); {
		case i >= 0:
			return "", fmt.Errorf("the key's column %q is empty", o.keys[i])
		case len(parts) == 1:
			return parts[0], nil
		}
		b, err = keys.Append(b[:0], array.Interface())
		return string(b), err
	}
}

func (o importing) fromCells(path string, h format.Header) (func([]string) (rawEntry, error), error) {
	if len(o.keys) == 0 {
		return exportedCells(path, h)
	}
	parts, key := o.joiner()
	value := slices.Index(o.wanted(), o.value)
	var object []byte
	return func(cells []string) (e rawEntry, err error) {
		for i := range parts {
			parts[i] = cells[h.Wanted[i]]
		}
		if e.Key, err = key(); err != nil {
			return e, err
		} else if value >= 0 {
			e.Value = cells[h.Wanted[value]]
			return e, nil
		}
		object = object[:0]
		for i, cell := range cells {
			if object, err = jsontext.AppendQuote(append(object, ','), h.Names[i]); err == nil {
				object, err = jsontext.AppendQuote(append(object, ':'), cell)
			}
			if err != nil {
				return e, fmt.Errorf("column %q is not UTF-8: convert the file", h.Names[i])
			}
		}
		object[0], object = '{', append(object, '}')
		e.Value = string(object)
		return e, nil
	}, nil
}

func exportedCells(path string, h format.Header) (func([]string) (rawEntry, error), error) {
	expires, encoding := -1, -1
	for i, name := range h.Names {
		switch {
		case slices.Contains(h.Wanted, i):
		case strings.EqualFold(name, "expires"):
			expires = i
		case strings.EqualFold(name, "encoding"):
			encoding = i
		default:
			return nil, fmt.Errorf("%s: %w", path, notExported(name))
		}
	}
	return func(cells []string) (e rawEntry, err error) {
		e.Key, e.Value = cells[h.Wanted[0]], cells[h.Wanted[1]]
		if encoding >= 0 && strings.TrimSpace(cells[encoding]) != "" {
			key, keyErr := base64.StdEncoding.DecodeString(e.Key)
			value, valueErr := base64.StdEncoding.DecodeString(e.Value)
			if e.Key, e.Value = string(key), string(value); strings.TrimSpace(cells[encoding]) != "base64" || keyErr != nil || valueErr != nil {
				return e, errors.New(`the encoding must be empty, or "base64" with both key and value in it`)
			}
		}
		if expires >= 0 {
			e.Expires, err = parseExpiry(strings.TrimSpace(cells[expires]))
		}
		return e, err
	}, nil
}

func notExported(column string) error {
	return fmt.Errorf("an export has no column %.60q: %s", column, keyAdvice)
}

func (o importing) fromJSON() func(line string) (rawEntry, error) {
	parts, key := o.joiner()
	wanted, fields := o.wanted(), map[string]jsontext.Value{}
	return func(line string) (e rawEntry, err error) {
		clear(fields)
		if line[0] != '{' {
			return e, errors.New("each line must hold one JSON object")
		} else if err := json.Unmarshal([]byte(line), &fields); err != nil {
			return e, fmt.Errorf("each line must hold one JSON object: %w", err)
		}
		if slices.ContainsFunc(wanted, func(name string) bool { return fields[name] == nil }) {
			return e, o.missing(fmt.Sprintf("%.60q", slices.Sorted(maps.Keys(fields))))
		}
		if len(o.keys) == 0 {
			return exportedFields(fields)
		}
		for i, name := range o.keys {
			if parts[i] = textOf(fields[name]); strings.ContainsRune("n{[", rune(fields[name].Kind())) {
				return e, fmt.Errorf("the key's column %q is %.40s, and not text or a number", name, fields[name])
			}
		}
		if e.Value = line; o.value != "" {
			e.Value = textOf(fields[o.value])
		}
		e.Key, err = key()
		return e, err
	}
}

// textOf returns what a string holds, and any other value as it is written.
func textOf(v jsontext.Value) string {
	if v.Kind() == '"' {
		v, _ = jsontext.AppendUnquote(nil, v) // it has been checked
	}
	return string(v)
}

func exportedFields(fields map[string]jsontext.Value) (e rawEntry, err error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch v := fields[name]; {
		case name == "key" && v.Kind() == 'n':
			err = errors.New("the key is null")
		case name == "key":
			e.Key, err = bytesOf(v)
		case name == "value":
			e.Value, err = bytesOf(v)
		case name != "expires":
			err = notExported(name)
		case v.Kind() != 'n':
			e.Expires, err = parseExpiry(textOf(v))
		}
		if err != nil {
			break
		}
	}
	return e, err
}

// bytesOf is textOf, which also undoes [coding.Bytes.MarshalJSON].
func bytesOf(v jsontext.Value) (string, error) {
	var object map[string]string
	if v.Kind() != '{' || !bytes.Contains(v, []byte(`"base64"`)) || json.Unmarshal(v, &object) != nil || len(object) != 1 || object["base64"] == "" {
		return textOf(v), nil
	}
	b, err := base64.StdEncoding.DecodeString(object["base64"])
	return string(b), err
}
