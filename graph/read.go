package graph

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/brasa-engine/brasa"
)

// ReadEdges returns the edges of files whose lines are "source target" or "source target weight", with
// integer ids. A missing weight is 1. Paths are as for [brasa.Engine.Text].
//
// Fields are separated by spaces and tabs, by commas or by semicolons. Blank lines and comments, from
// # or % on, are skipped, and so is a header such as "source,target" or "from to weight". Any other
// line is an error, with its file and number.
func ReadEdges(e *brasa.Engine, paths ...string) brasa.Dataset[Edge[int64, float64]] {
	return e.Text(paths...).TryMap(parseLine).FlatMap(keepEdge)
}

type line struct {
	edge  Edge[int64, float64]
	holds bool
}

func keepEdge(l line, emit func(Edge[int64, float64])) {
	if l.holds {
		emit(l.edge)
	}
}

// header is the usual names of a source and a target, in that order, and then any weight.
var header = regexp.MustCompile(`(?i)^"?(source|src|from|start|u|(node|vertex|id)_?1)_?(node|vertex)?_?(id)?"?\|` +
	`"?(target|dst|dest|destination|to|end|v|(node|vertex|id)_?2)_?(node|vertex)?_?(id)?"?(\|"?\pL.*)?$`)

func parseLine(text string) (l line, err error) {
	data, separator := text, byte(' ')
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '#' || c == '%':
			data = data[:i]
		case c == ';' || c == ',' && separator == ' ':
			separator = c
		}
	}
	var room [4]string
	fields := split(room[:0], data, separator)
	switch {
	case strings.HasPrefix(text, "%%MatrixMarket"):
		return l, errors.New("this is a Matrix Market file: remove this line and the line of sizes, which would be read as an edge")
	case len(fields) == 0:
		return l, nil
	case len(fields) != 2 && len(fields) != 3:
		return l, fmt.Errorf("%.80q is not a source, a target and perhaps a weight", text)
	}
	l.edge.Value, l.holds = 1, true
	if l.edge.Source, err = parseID(fields[0]); err == nil {
		l.edge.Target, err = parseID(fields[1])
	} else if header.MatchString(strings.Join(fields, "|")) {
		return line{}, nil
	}
	if err == nil && len(fields) == 3 {
		if l.edge.Value, err = strconv.ParseFloat(fields[2], 64); err != nil {
			err = fmt.Errorf("the weight %.80q is not a number", fields[2])
		}
	}
	return l, err
}

// split appends the fields of text, up to the capacity of fields. A space stands for any run of blanks.
func split(fields []string, text string, separator byte) []string {
	for text = strings.TrimSpace(text); len(fields) < cap(fields) && (text != "" || separator != ' '); {
		end := 0
		for end < len(text) && text[end] != separator && (separator != ' ' || text[end] != '\t') {
			end++
		}
		if fields = append(fields, strings.TrimSpace(text[:end])); end == len(text) {
			break
		}
		text = strings.TrimSpace(text[end+1:])
	}
	return fields
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the vertex %.80q is not a 64-bit integer; if this line is a header, start it with #", text)
	}
	return id, nil
}
