package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"sync"
	"unsafe"

	meta "github.com/parquet-go/parquet-go/format"
)

// A target is where values go: the ith at base + i*stride.
type target struct {
	base   unsafe.Pointer
	stride uintptr
}

func (t target) at(i int) unsafe.Pointer { return unsafe.Add(t.base, uintptr(i)*t.stride) }
func (t target) from(i int) target       { return target{t.at(i), t.stride} }

// newArray allocates n values of a type, given a slice of it.
func newArray(slice reflect.Type, n int) target {
	return target{reflect.MakeSlice(slice, n, n).UnsafePointer(), slice.Elem().Size()}
}

// buffers is the memory of a column, which is pooled.
type buffers struct {
	pages
	page, dictionary    vector
	reps, defs, indexes []uint32
	dictionaryPage      []byte
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// A column reads one leaf of a row group as values of one Go type. It is a sequence of
// entries, each with two levels and, if it is not null, a value.
type column struct {
	*buffers
	*node
	conversion
	slice reflect.Type // of the Go type

	left         int64 // entries in later pages
	entry, count int   // in this page
	value        int   // the next in this page
	dense        bool  // this page has no nulls, and defs is not filled
	indexed      bool  // this page's values are indexes

	words     int    // in the dictionary
	converted target // the dictionary as Go values, if rows can share them
}

func (c *column) open(file File, size int64, chunk *meta.ColumnChunk, readAhead int) error {
	m := &chunk.MetaData
	start := m.DataPageOffset
	if at := m.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
		start = at
	}
	switch {
	case chunk.FilePath != "" || len(chunk.EncryptedColumnMetadata) > 0:
		return errors.New("it is encrypted or in another file, which is not supported")
	case m.Codec == meta.LZO:
		return errors.New("it is compressed with LZO, which is not supported")
	case start < 0 || m.TotalCompressedSize < 0 || m.TotalCompressedSize > size-start:
		return damaged("the column lies outside the file")
	}
	file.Expect(start, start+m.TotalCompressedSize)
	c.buffers, c.left = spareBuffers.Get().(*buffers), m.NumValues
	c.pages = pages{
		file: file, at: start, end: start + m.TotalCompressedSize, readAhead: readAhead, codec: m.Codec,
		window: c.window, plain: c.plain,
	}
	return nil
}

func (c *column) close() {
	if c.buffers != nil {
		c.file = nil
		spareBuffers.Put(c.buffers)
	}
}

// more reports whether there is another entry.
func (c *column) more() bool { return c.entry < c.count || c.left > 0 }

// load makes sure that the next entry is in the current page.
func (c *column) load() error {
	if c.entry < c.count {
		return nil
	}
	return c.nextPage()
}

func (c *column) nextPage() error {
	for c.entry == c.count {
		if c.left <= 0 {
			return damaged("the column ends before its row group does")
		}
		h, body, err := c.next()
		switch {
		case err != nil:
		case h.Type == meta.DictionaryPage:
			err = c.readDictionary(h, body)
		case h.Type == meta.DataPage:
			err = c.readPage(h, body)
		case h.Type == meta.DataPageV2:
			err = c.readPageV2(h, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *column) readDictionary(h *meta.PageHeader, body []byte) error {
	body, err := c.decompress(body, int(h.UncompressedPageSize))
	if err != nil {
		return err
	}
	if c.words = int(h.DictionaryPageHeader.V.NumValues); uint(c.words) > 8*uint(len(body)) {
		return errShortPage
	}
	if err := c.dictionary.decode(c.node, meta.Plain, body, c.words); err != nil {
		return err
	}
	if c.converted = (target{}); c.gather != nil && c.words > 0 {
		converted := newArray(c.slice, c.words)
		if _, err := c.convert(&c.dictionary, 0, c.words, converted); err == nil {
			c.converted = converted
			return nil
		}
	}
	// Each use converts a word anew, so one that does not fit is blamed on its row.
	c.dictionaryPage = append(c.dictionaryPage[:0], c.dictionary.data...)
	c.dictionary.data = c.dictionaryPage
	return nil
}

func (c *column) readPage(h *meta.PageHeader, body []byte) error {
	page := &h.DataPageHeader.V
	body, err := c.decompress(body, int(h.UncompressedPageSize))
	if err != nil {
		return err
	}
	var levels [2][]byte
	encodings := [2]meta.Encoding{page.RepetitionLevelEncoding, page.DefinitionLevelEncoding}
	for i, highest := range [2]int32{c.rep, c.def} {
		switch {
		case highest == 0:
			continue
		case encodings[i] != meta.RLE:
			return fmt.Errorf("its levels are encoded as %v, which is not supported", encodings[i])
		case len(body) < 4 || int64(binary.LittleEndian.Uint32(body)) > int64(len(body)-4):
			return errShortPage
		}
		end := 4 + binary.LittleEndian.Uint32(body)
		levels[i], body = body[4:end], body[end:]
	}
	return c.begin(int(page.NumValues), levels[0], levels[1], page.Encoding, body)
}

func (c *column) readPageV2(h *meta.PageHeader, body []byte) (err error) {
	page := &h.DataPageHeaderV2.V
	reps, defs := int(page.RepetitionLevelsByteLength), int(page.DefinitionLevelsByteLength)
	if reps < 0 || defs < 0 || reps+defs > min(len(body), int(h.UncompressedPageSize)) {
		return errShortPage
	}
	values := body[reps+defs:]
	if page.IsCompressed.V || !page.IsCompressed.Valid {
		if values, err = c.decompress(values, int(h.UncompressedPageSize)-reps-defs); err != nil {
			return err
		}
	}
	return c.begin(int(page.NumValues), body[:reps], body[reps:reps+defs], page.Encoding, values)
}

// begin decodes a page of n entries.
func (c *column) begin(n int, reps, defs []byte, encoding meta.Encoding, values []byte) (err error) {
	if n < 0 || int64(n) > min(c.left, maxPageValues) {
		return damaged("a page of %d values", n)
	}
	if c.rep > 0 {
		c.reps = sized(c.reps, n)
		if err := decodeRuns(c.reps, reps, bits.Len32(uint32(c.rep))); err != nil {
			return err
		}
	}
	present := n
	if c.def > 0 && !isOneRun(defs, c.def, n) {
		c.defs = sized(c.defs, n)
		if err := decodeRuns(c.defs, defs, bits.Len32(uint32(c.def))); err != nil {
			return err
		}
		present = countLevel(c.defs, c.def)
	}
	c.indexed = present > 0 && (encoding == meta.RLEDictionary || encoding == meta.PlainDictionary) //nolint:staticcheck // files still have it
	if c.indexed {
		err = c.readIndexes(values, present)
	} else {
		err = c.page.decode(c.node, encoding, values, present)
	}
	if err == nil {
		c.left, c.entry, c.count, c.value, c.dense = c.left-int64(n), 0, n, 0, present == n
	}
	return err
}

func countLevel(levels []uint32, level int32) (n int) {
	for _, l := range levels {
		if l == uint32(level) {
			n++
		}
	}
	return n
}

func (c *column) readIndexes(src []byte, n int) error {
	if len(src) == 0 {
		return errShortPage
	}
	c.indexes = sized(c.indexes, n)
	return decodeRuns(c.indexes, src[1:], int(src[0]))
}

// level returns the definition level of the next entry, which must be loaded.
func (c *column) level() int32 {
	if c.dense {
		return c.def
	}
	return int32(c.defs[c.entry])
}

// present counts the entries before the first null among the next n, which are in this page.
func (c *column) present(n int) int {
	if !c.dense {
		for i, level := range c.defs[c.entry : c.entry+n] {
			if level != uint32(c.def) {
				return i
			}
		}
	}
	return n
}

var errIndex = damaged("a value is not in the column's dictionary")

// values stores the next n values of the page. It returns how many it stored, and what is
// wrong with the next. The caller passes their entries.
func (c *column) values(n int, out target) (int, error) {
	first := c.value
	c.value += n
	if !c.indexed {
		return c.convert(&c.page, first, n, out)
	}
	indexes := c.indexes[first : first+n]
	if c.converted.base != nil {
		if done := c.gather(c.converted.base, c.words, indexes, out); done < n {
			return done, errIndex
		}
		return n, nil
	}
	for i, index := range indexes {
		if int64(index) >= int64(c.words) {
			return i, errIndex
		}
		if _, err := c.convert(&c.dictionary, int(index), 1, out.from(i)); err != nil {
			return i, err
		}
	}
	return n, nil
}

// blame names the column in err, if there is one.
func (n *node) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", n.path, err)
}
