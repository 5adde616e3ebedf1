package advice

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Files hold a key for each request. Unless a Column or a Field is given, their names say how:
// in the column "key" of a .csv, .tsv or .jsonl file, or else as whole lines. Of a line of a
// web server's log, the key is the path.
type Files struct {
	Paths  []string
	Column string // of CSV with a header, or a member of JSON Lines
	Field  int    // from 1, among the words of each line
}

// A Source calls emit with each request's key, and may be read again.
type Source func(emit func(key string)) error

// Open lists the files.
func (f Files) Open(ctx context.Context) (Source, error) {
	input, err := format.Plan(ctx, f.Paths, 0)
	if err != nil {
		return nil, err
	}
	return func(emit func(string)) error {
		for part := range input.Partitions() {
			for _, piece := range input.Pieces(part) {
				if err := cmp.Or(ctx.Err(), f.read(piece, emit)); err != nil {
					return err
				}
			}
		}
		return nil
	}, nil
}

var (
	tableName = regexp.MustCompile(`(?i)\.[ct]sv(\.\w+)?$`)
	jsonName  = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.\w+)?$`)
	// The Common Log Format, and those that extend it. A request that is no request has no path.
	webRequest = regexp.MustCompile(`^\S+ \S+ \S+ (?:\S+ )?\[[^\]]+\] "(?:[A-Z]+ ([^\s"]+))?`)
)

func (f Files) read(p format.Piece, emit func(string)) error {
	var cursor format.Cursor
	var failure error
	fail := func(format string, args ...any) {
		path, line := cursor.At.Locate()
		failure = fmt.Errorf("%s:%d: %s", path, line, fmt.Sprintf(format, args...))
		cursor.Stop.Store(true)
	}
	take := func(key string) {
		if key = strings.TrimSpace(key); len(key) > proto.MaxKey {
			fail("a key of %d bytes is over the limit of 8 KiB", len(key))
		} else if key != "" {
			emit(key)
		}
	}
	var err error
	switch name, column := filepath.Base(p.File.Path), cmp.Or(f.Column, "key"); {
	case f.Field > 0:
		err = format.Lines(p, &cursor, func(line string) {
			if words := strings.Fields(line); len(words) >= f.Field {
				take(words[f.Field-1])
			} else if len(words) > 0 {
				fail("there is no field %d among the line's %d", f.Field, len(words))
			}
		})
	case jsonName.MatchString(name):
		err = format.JSONLines(p, &cursor, func(object map[string]json.RawMessage) {
			var key string
			switch text, ok := object[column]; {
			case !ok:
				fail("there is no member %q: name that of the keys with --column", column)
			case json.Unmarshal(text, &key) == nil:
				take(key)
			default:
				take(string(text))
			}
		})
	case f.Column != "" || tableName.MatchString(name):
		err = format.Column(p, column, &cursor, take)
		if missing, ok := errors.AsType[*format.ColumnError](err); ok {
			return fmt.Errorf("%s has no column %q among %s: name that of the keys with --column, or give --field 1 if each line is a key",
				p.File.Path, column, missing.Found)
		}
	default:
		err = format.Lines(p, &cursor, func(line string) {
			if strings.Contains(line, `] "`) {
				if request := webRequest.FindStringSubmatch(line); request != nil {
					line = request[1]
				}
			}
			take(line)
		})
	}
	return cmp.Or(failure, err)
}
