package columnar

import (
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	maxPageBytes   = 1 << 30
	maxPageValues  = 1 << 27
	maxHeaderBytes = 16 << 20
)

// pages reads the pages of one column of a row group. Its buffers outlast the column.
type pages struct {
	file      io.ReaderAt
	at, end   int64 // what has not been read from the file
	readAhead int
	codec     meta.CompressionCodec

	window []byte
	unread []byte // the end of window
	plain  []byte
}

// peek returns the next n bytes, or all that remain.
func (p *pages) peek(n int) ([]byte, error) {
	if have := len(p.unread); have < n && p.at < p.end {
		more := int(min(int64(max(n-have, p.readAhead)), p.end-p.at))
		p.window = sized(p.window, have+more)
		copy(p.window, p.unread)
		if err := readAt(p.file, p.window[have:], p.at); err != nil {
			return nil, err
		}
		p.at, p.unread = p.at+int64(more), p.window
	}
	return p.unread[:min(n, len(p.unread))], nil
}

// sized returns n elements of any content, with room behind them for kernels that read or
// write whole words.
func sized[E any](s []E, n int) []E { return slices.Grow(s[:0], n+64)[:n] }

// next returns a page as it is stored. It is valid until the next call.
func (p *pages) next() (*meta.PageHeader, []byte, error) {
	h, err := p.header()
	if err != nil {
		return nil, nil, err
	}
	size := int(h.CompressedPageSize)
	if uint(size) > maxPageBytes || uint(h.UncompressedPageSize) > maxPageBytes {
		return nil, nil, damaged("a page of %d bytes, where the limit is 1 GiB", max(h.CompressedPageSize, h.UncompressedPageSize))
	}
	body, err := p.peek(size)
	switch {
	case err != nil:
		return nil, nil, err
	case len(body) < size:
		return nil, nil, damaged("a page runs past the end of its column")
	case h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(body):
		return nil, nil, damaged("a page does not match its checksum")
	}
	p.unread = p.unread[size:]
	return h, body, nil
}

// header decodes a page's header, whose length is known only afterwards.
func (p *pages) header() (*meta.PageHeader, error) {
	for n := 1 << 10; ; n *= 8 {
		b, err := p.peek(n)
		if err != nil {
			return nil, err
		}
		h, r := new(meta.PageHeader), new(thrift.CompactProtocol).NewReaderFromBytes(b)
		if err = thrift.NewDecoder(r).Decode(h); err == nil {
			p.unread = p.unread[r.BytesRead():]
			return h, nil
		}
		if len(b) < n || n > maxHeaderBytes {
			return nil, damaged("a page's header: %w", err)
		}
	}
}

// decompress returns the size bytes that body holds. They are valid until the next call.
func (p *pages) decompress(body []byte, size int) (plain []byte, err error) {
	if p.codec == meta.Uncompressed || size == 0 {
		return body[:min(size, len(body))], nil
	}
	if p.codec == meta.Snappy { // which would allocate whatever the body says
		if n, err := snappy.DecodedLen(body); err != nil || n != size {
			return nil, damaged("a page is not of the size that its header says")
		}
	}
	p.plain = sized(p.plain, size)
	if plain, err = pq.LookupCompressionCodec(p.codec).Decode(p.plain, body); err != nil {
		return nil, damaged("cannot decompress a page with %v: %w", p.codec, err)
	}
	if len(plain) != size {
		return nil, damaged("a page is not of the size that its header says")
	}
	return plain, nil
}
