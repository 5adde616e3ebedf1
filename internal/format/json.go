package format

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format/jsonl"
)

// JSONLines decodes each line of p that is not blank into a new T, as encoding/json does.
func JSONLines[T any](p Piece, c *Cursor, emit func(T)) error {
	return JSONLinesOrSkip(p, c, nil, emit)
}

// JSONLinesOrSkip is [JSONLines], except that bad lines go to skip.
func JSONLinesOrSkip[T any](p Piece, c *Cursor, skip Skip, emit func(T)) error {
	var value, zero T
	r := jsonReader{decoder: jsonl.NewDecoder(reflect.TypeFor[T]()), cursor: c, skip: skip}
	r.readPath(p.File.Path, reflect.TypeFor[T]())
	return lines(p, c, func(line string) {
		value = zero
		if err := r.decoder.Decode(line, unsafe.Pointer(&value)); err != nil {
			r.reject(line, err)
			return
		}
		emit(value)
	}, &r.rejected)
}

type jsonReader struct {
	decoder  jsonl.Decoder
	cursor   *Cursor
	skip     Skip
	rejected error
}

func (r *jsonReader) reject(line string, err error) {
	switch {
	case errors.Is(err, jsonl.ErrBlank):
	case r.skip != nil:
		r.skip(BadRow{r.cursor.At, line, err})
	default:
		r.rejected = err
	}
}
