package resp

import (
	"io"
	"strconv"
	"strings"
)

// A writer encodes replies, in RESP2 or RESP3.
type writer struct {
	to    io.Writer
	resp3 bool
	buf   []byte
	err   error // of the first write that failed
}

func (w *writer) flush() {
	if len(w.buf) > 0 && w.err == nil {
		_, w.err = w.to.Write(w.buf)
	}
	if w.buf = w.buf[:0]; cap(w.buf) > 2*keptBuffer {
		w.buf = nil
	}
}

func (w *writer) raw(text string) { w.buf = append(w.buf, text...) }

func (w *writer) header(kind byte, n int64) {
	w.buf = append(strconv.AppendInt(append(w.buf, kind), n, 10), '\r', '\n')
}

// either picks the kind of a value that RESP2 lacks.
func (w *writer) either(resp2, resp3 byte) byte {
	if w.resp3 {
		return resp3
	}
	return resp2
}

func (w *writer) ok()                { w.raw("+OK\r\n") }
func (w *writer) status(text string) { w.buf = append(append(append(w.buf, '+'), text...), '\r', '\n') }
func (w *writer) int(n int64)        { w.header(':', n) }
func (w *writer) array(n int)        { w.header('*', int64(n)) }
func (w *writer) set(n int)          { w.header(w.either('*', '~'), int64(n)) }

// pairs begins a map.
func (w *writer) pairs(n int) {
	if !w.resp3 {
		n *= 2
	}
	w.header(w.either('*', '%'), int64(n))
}

func (w *writer) bool(b bool) {
	if b {
		w.int(1)
	} else {
		w.int(0)
	}
}

func (w *writer) null() {
	if w.resp3 {
		w.raw("_\r\n")
	} else {
		w.raw("$-1\r\n")
	}
}

func (w *writer) bulk(b []byte) {
	if len(w.buf) > keptBuffer {
		w.flush()
	}
	w.header('$', int64(len(b)))
	w.buf = append(append(w.buf, b...), '\r', '\n')
}

func (w *writer) bulks(list [][]byte) {
	w.array(len(list))
	for _, b := range list {
		w.bulk(b)
	}
}

func (w *writer) strings(texts ...string) {
	for _, text := range texts {
		w.bulk([]byte(text))
	}
}

// verbatim writes text that is meant for people.
func (w *writer) verbatim(text string) {
	if w.resp3 {
		text = "txt:" + text
	}
	w.header(w.either('$', '='), int64(len(text)))
	w.raw(text + "\r\n")
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (w *writer) error(text refusal) { w.raw("-" + oneLine.Replace(string(text)) + "\r\n") }
