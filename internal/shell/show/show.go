// Package show turns the values and errors of a shell into text. What it returns has no control
// character but the line ends that it adds itself, and no name as the shell has changed it.
package show

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/brasa-engine/brasa/internal/shell/live"
)

// Limits bound what is shown. Zero is no bound.
type Limits struct {
	Rows int // of a table
	Cell int // characters
}

// Value returns lines for v: a table if it is a slice, an array or a map.
func Value(v any, limits Limits) string {
	value := reflect.ValueOf(v)
	switch kind := value.Kind(); {
	case describesItself(value):
	case kind == reflect.String:
		return strconv.QuoteToGraphic(value.String()) + "\n"
	case kind == reflect.Map:
		return mapTable(value, limits)
	case (kind == reflect.Slice || kind == reflect.Array) && value.Type().Elem().Kind() != reflect.Uint8:
		return table(value.Len(), limits, []column{{"", value.Type().Elem(), value.Index}})
	}
	return Escape(inline(value, 0)) + "\n"
}

// A Planned is a dataset.
type Planned interface{ Explain(io.Writer) error }

// Dataset returns a dataset's type and plan.
func Dataset(d Planned) (string, error) {
	var plan strings.Builder
	err := d.Explain(&plan)
	return Lines(Type(reflect.TypeOf(d)) + "\n" + plan.String()), err
}

var (
	linePackage = regexp.MustCompile(regexp.QuoteMeta(live.PathPrefix) + `\d+\.|\bshell\.` + live.Exported)
	directories = regexp.MustCompile(`([\w.~-]+/)+`)
)

// Names restores the names that the user typed, in a message about them.
func Names(text string) string {
	text = strings.ReplaceAll(text, live.Run, live.Exported+"main")
	return strings.ReplaceAll(linePackage.ReplaceAllString(text, ""), live.Exported, "")
}

// Type is a type as the user would write it.
func Type(t reflect.Type) string { return directories.ReplaceAllString(Names(t.String()), "") }

// Escape writes the characters that are not graphic as Go does in a string.
func Escape(text string) string { return escape(text, "") }

// Lines is Escape for a message, which keeps its line ends and tabs.
func Lines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; strconv.IsGraphic(r) && utf8.ValidString(char) || strings.Contains(keep, char) {
			out.WriteString(char)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

func describesItself(v reflect.Value) bool {
	return v.IsValid() && v.CanInterface() && hasText(v.Type())
}

func hasText(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[fmt.Stringer]()) || t.Implements(reflect.TypeFor[error]())
}

func fieldName(f reflect.StructField) string { return strings.TrimPrefix(f.Name, live.Exported) }

// maxDepth ends the text of a value that contains itself.
const maxDepth = 6

// inline is like %+v, but has the fields' names as typed, and follows pointers.
func inline(v reflect.Value, depth int) string {
	list := func(n int, item func(i int) string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = item(i)
		}
		return strings.Join(items, " ")
	}
	switch kind := v.Kind(); {
	case kind == reflect.Invalid, (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func) && v.IsNil():
		return "nil"
	case describesItself(v):
	case depth > maxDepth:
		return "…"
	case kind == reflect.Func, kind == reflect.Chan:
		return Type(v.Type())
	case kind == reflect.Interface:
		return inline(v.Elem(), depth)
	case kind == reflect.Pointer && v.CanInterface():
		return "&" + inline(v.Elem(), depth+1)
	case kind == reflect.Pointer: // into the insides of a package
		return "&…"
	case kind == reflect.Struct:
		return "{" + list(v.NumField(), func(i int) string { return fieldName(v.Type().Field(i)) + ":" + inline(v.Field(i), depth+1) }) + "}"
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return strconv.QuoteToGraphic(string(v.Bytes()))
	case kind == reflect.Slice, kind == reflect.Array:
		return "[" + list(v.Len(), func(i int) string { return inline(v.Index(i), depth+1) }) + "]"
	case kind == reflect.Map:
		all := entries(v)
		return "map[" + list(len(all), func(i int) string { return inline(all[i][0], depth+1) + ":" + inline(all[i][1], depth+1) }) + "]"
	}
	return fmt.Sprint(v)
}

// entries returns a map's keys and values, in the order of the keys.
func entries(m reflect.Value) (all [][2]reflect.Value) {
	for key, value := range m.Seq2() {
		all = append(all, [2]reflect.Value{key, value})
	}
	slices.SortFunc(all, func(x, y [2]reflect.Value) int {
		switch a, b := x[0], y[0]; {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		case a.CanFloat():
			return cmp.Compare(a.Float(), b.Float())
		case a.Kind() == reflect.String:
			return cmp.Compare(a.String(), b.String())
		default:
			return cmp.Compare(inline(a, 0), inline(b, 0))
		}
	})
	return all
}

type column struct {
	name string
	typ  reflect.Type
	cell func(row int) reflect.Value
}

// flatten gives each field of a struct a column.
func (c column) flatten() (all []column) {
	if c.typ.Kind() != reflect.Struct || hasText(c.typ) || c.typ.NumField() == 0 {
		return []column{c}
	}
	for i := range c.typ.NumField() {
		f := c.typ.Field(i)
		name := strings.TrimPrefix(c.name+"."+fieldName(f), ".")
		all = append(all, column{name, f.Type, func(row int) reflect.Value { return c.cell(row).Field(i) }}.flatten()...)
	}
	return all
}

func mapTable(m reflect.Value, limits Limits) string {
	all := entries(m)
	return table(len(all), limits, []column{
		{"Key", m.Type().Key(), func(row int) reflect.Value { return all[row][0] }},
		{"Value", m.Type().Elem(), func(row int) reflect.Value { return all[row][1] }},
	})
}

func table(rows int, limits Limits, nested []column) string {
	var columns []column
	for _, c := range nested {
		columns = append(columns, c.flatten()...)
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(cell func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			if cells[i] = cell(c); limits.Cell > 0 && utf8.RuneCountInString(cells[i]) > limits.Cell {
				cells[i] = fmt.Sprintf("%.*s…", limits.Cell-1, cells[i])
			}
			cells[i] = Escape(cells[i])
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	if columns[0].name != "" {
		line(func(c column) string { return c.name })
	}
	shown := min(rows, cmp.Or(limits.Rows, rows))
	for row := range shown {
		line(func(c column) string { return inline(c.cell(row), 0) })
	}
	_ = w.Flush() // into memory
	switch {
	case shown < rows:
		fmt.Fprintf(&out, "(%d of %d rows)\n", shown, rows)
	case rows == 1:
		out.WriteString("(1 row)\n")
	default:
		fmt.Fprintf(&out, "(%d rows)\n", rows)
	}
	return out.String()
}
