// Package backup copies collections to a file, and back into any cluster.
//
// A file is a line with its version, and then frames: a kind, a length of four bytes, that many
// bytes compressed with Zstandard, and a CRC-32C of the whole file so far, the checksums left
// out. So a frame that is lost, repeated or out of place is noticed too. Each collection is a
// frame with its spec as JSON, and frames of its rows by position. One frame ends the file.
//
// What must always hold:
//
//   - A file appears whole and synced, or not at all.
//   - A restore changes nothing until it has read all of the file and found it sound.
//   - Each collection is restored in one step.
package backup

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	magic   = "brasa kv backup "
	version = "1\n"

	frameSpec = 'C'
	frameRows = 'R'
	frameEnd  = 'E'

	frameBytes = 1 << 20  // at which rows are cut
	maxFrame   = 16 << 20 // past any frame, compressed or not
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Summary is what a file has of one collection.
type Summary struct {
	Name  string `json:"name"`
	Keys  int64  `json:"keys"`
	Bytes int64  `json:"bytes"` // of the keys and values
}

func (s *Summary) count(row proto.Row) {
	s.Keys++
	s.Bytes += int64(len(row.Key) + len(row.Value))
}

type writer struct {
	out         io.Writer
	encoder     *zstd.Encoder
	sum         uint32
	rows, frame []byte
}

func newWriter(out io.Writer) (*writer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err == nil {
		_, err = io.WriteString(out, magic+version)
	}
	return &writer{out: out, encoder: encoder}, err
}

func (w *writer) write(kind byte, data []byte) error {
	w.frame = w.encoder.EncodeAll(data, append(w.frame[:0], kind, 0, 0, 0, 0))
	binary.BigEndian.PutUint32(w.frame[1:], uint32(len(w.frame)-5))
	w.sum = crc32.Update(w.sum, castagnoli, w.frame)
	_, err := w.out.Write(binary.BigEndian.AppendUint32(w.frame, w.sum))
	return err
}

func (w *writer) flush() error {
	rows := w.rows
	if w.rows = rows[:0]; len(rows) == 0 {
		return nil
	}
	return w.write(frameRows, rows)
}

func (w *writer) begin(spec proto.Spec) error {
	text, err := json.Marshal(spec)
	if err = errors.Join(err, w.flush()); err != nil {
		return err
	}
	return w.write(frameSpec, text)
}

func (w *writer) add(row proto.Row) error {
	if w.rows = row.Append(w.rows); len(w.rows) < frameBytes {
		return nil
	}
	return w.flush()
}

func (w *writer) end() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.write(frameEnd, nil)
}

// A reader holds one frame, which it has checked.
type reader struct {
	name    string
	in      *bufio.Reader
	decoder *zstd.Decoder
	sum     uint32

	start, end int64  // of the frame, in the file
	within     string // the collection that it is in, or follows
	kind       byte
	raw, data  []byte
}

// newReader reads up to the first frame.
func newReader(name string, in io.Reader) (r *reader, err error) {
	r = &reader{name: name, in: bufio.NewReader(in)}
	line, err := r.in.ReadSlice('\n')
	switch found, ok := strings.CutPrefix(string(line), magic); {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return nil, err
	case !ok:
		return nil, fmt.Errorf("%s is not a backup made by brasa kv backup", name)
	case err != nil || found != version && strings.Trim(found, "0123456789") != "\n":
		return nil, r.fault("damaged")
	case found != version:
		return nil, fmt.Errorf("%s is a backup of version %.10s, and this brasa reads version 1", name, strings.TrimSpace(found))
	}
	r.end = int64(len(line))
	if r.decoder, err = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrame), zstd.WithDecoderConcurrency(1)); err != nil {
		return nil, err
	}
	return r, r.next()
}

func (r *reader) fault(what string) error {
	if r.within == "" {
		return fmt.Errorf("%s is %s in the block at byte %d, before its first collection", r.name, what, r.start)
	}
	return fmt.Errorf("%s is %s in the block at byte %d, in or after the collection %s", r.name, what, r.start, r.within)
}

func (r *reader) fill(n int) error {
	r.raw = slices.Grow(r.raw, n)[:len(r.raw)+n]
	_, err := io.ReadFull(r.in, r.raw[len(r.raw)-n:])
	if r.end += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.fault("cut short or damaged")
	}
	return err
}

func (r *reader) next() (err error) {
	r.start, r.raw = r.end, r.raw[:0]
	if err := r.fill(5); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(r.raw[1:])
	if size > maxFrame {
		return r.fault("damaged")
	}
	if err := r.fill(int(size) + 4); err != nil {
		return err
	}
	frame := r.raw[:5+size]
	if r.kind, r.sum = frame[0], crc32.Update(r.sum, castagnoli, frame); r.sum != binary.BigEndian.Uint32(r.raw[len(frame):]) {
		return r.fault("damaged")
	}
	if r.data, err = r.decoder.DecodeAll(frame[5:], r.data[:0]); err != nil {
		return r.fault("damaged")
	}
	return nil
}

// collections calls each for every collection, which may then call rows.
func (r *reader) collections(each func(proto.Spec) error) error {
	for r.kind != frameEnd {
		var spec proto.Spec
		if r.kind != frameSpec || json.Unmarshal(r.data, &spec) != nil || proto.CheckName(spec.Name) != nil {
			return r.fault("damaged")
		}
		r.within = spec.Name
		err := r.next()
		if err == nil {
			err = each(spec)
		}
		for err == nil && r.kind == frameRows {
			err = r.next()
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.in.ReadByte(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, fmt.Errorf("%s goes on after its end, at byte %d", r.name, r.end))
	}
	return nil
}

// rows calls each with the rows of a collection, which are valid during the call.
func (r *reader) rows(each func(proto.Row) error) error {
	for r.kind == frameRows {
		var row proto.Row
		for in := (proto.Reader{Data: r.data}); in.More(); {
			if row.Read(&in); in.Err() != nil {
				return r.fault("damaged")
			}
			if err := each(row); err != nil {
				return err
			}
		}
		if err := r.next(); err != nil {
			return err
		}
	}
	return nil
}
