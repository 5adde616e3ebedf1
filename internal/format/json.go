package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/brasa-engine/brasa/internal/format/jsonl"
)

// JSONLines decodes each line of p that is not blank into a new T, as encoding/json does.
func JSONLines[T any](p Piece, c *Cursor, emit func(T)) error {
	return JSONLinesOrSkip(p, c, nil, emit)
}

// JSONLinesOrSkip is [JSONLines], except that bad lines go to skip.
func JSONLinesOrSkip[T any](p Piece, c *Cursor, skip Skip, emit func(T)) error {
	return readJSON(p, c, reflect.TypeFor[T](), skip, unbatched(c, emit))
}

func readJSON(p Piece, c *Cursor, row reflect.Type, skip Skip, emit batchFunc) error {
	r := &jsonReader{row: row, decoder: jsonl.NewDecoder(row), emit: emit, skip: skip, mem: borrowScratch()}
	defer r.mem.release()
	r.readPath(p.File.Path, row)
	use := reuseBlocks
	if r.decoder.Lends() {
		use = keepBlocks
	}
	return lineBlocks(p, c, use, r.block)
}

// jsonReader reads one piece.
type jsonReader struct {
	row     reflect.Type
	decoder jsonl.Decoder
	emit    batchFunc
	skip    Skip
	mem     *scratch
	batch   batch // zero between uses
}

// block emits the complete lines that start before block[limit], and returns their length.
func (r *jsonReader) block(s *source, block []byte, limit int) (int, error) {
	if r.batch.size == 0 {
		r.batch = newBatch(r.row, s)
	}
	text, start, n := view(block), 0, 0
	for _, end := range r.mem.index.Lines(block) {
		if start >= limit {
			break
		}
		line, offset := text[start:end], s.pos+int64(start)
		start, s.cursor.At.Offset = int(end)+1, offset // for a panic in an UnmarshalJSON method
		bad := r.decoder.Decode(line, r.batch.at(n))
		if bad == nil {
			if r.mem.offsets[n], n = offset, n+1; n < r.batch.size {
				continue
			}
		} else if errors.Is(bad, jsonl.ErrBlank) {
			continue
		} else {
			bad = explainJSON(line, bad)
		}
		if err := r.flush(n); err != nil {
			return 0, err
		}
		if n = 0; bad != nil {
			if r.skip == nil {
				return 0, &fault{offset, bad}
			}
			s.cursor.At.Offset = offset
			r.skip(BadRow{Place{s.stored.piece.File, offset}, strings.TrimSuffix(line, "\r"), bad})
		}
	}
	return start, r.flush(n)
}

// explainJSON adds to a syntax error where it is, and the likely cause.
func explainJSON(line string, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	column := utf8.RuneCountInString(line[:min(max(int(syntax.Offset), 0), len(line))])
	if line = strings.TrimSpace(line); strings.ContainsAny(line[len(line)-1:], "[{,") {
		return fmt.Errorf("column %d: %w: each line must hold one whole value, so a JSON array or indented JSON must be converted", column, err)
	}
	return fmt.Errorf("column %d: %w", column, err)
}

func (r *jsonReader) flush(n int) error {
	err := r.emit(r.batch.values, r.mem.offsets[:n])
	r.batch.array.Clear()
	return err
}
