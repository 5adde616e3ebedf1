package format

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// JSONLines decodes each line of p that is not blank into a new T with encoding/json.
func JSONLines[T any](p Piece, c *Cursor, emit func(T)) error {
	var value, zero T
	return jsonLines(p, c, &value, func() {
		emit(value)
		value = zero
	})
}

func jsonLines(p Piece, c *Cursor, into any, emit func()) error {
	var err error
	return lines(p, c, func(line string) {
		switch {
		case strings.TrimSpace(line) == "":
		case !utf8.ValidString(line): // Unmarshal would replace such bytes silently
			err = errors.New("the line is not valid UTF-8")
		default:
			if err = json.Unmarshal(unsafe.Slice(unsafe.StringData(line), len(line)), into); err == nil {
				emit()
			}
		}
	}, &err)
}
