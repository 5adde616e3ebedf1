package rpc

import (
	"context"
	"errors"
	"io"

	"github.com/brasa-engine/brasa/internal/blockfile"
)

// A Fetch reads block files from a node. It is not safe for concurrent use:
// to interrupt it, end its context.
type Fetch struct {
	stream  *Stream
	files   []string // those not yet read to their end
	decoder blockfile.Decoder
	err     error
}

// Fetch reads partitions [first, end) of files, which are plain names in the
// directory of program on the node at address.
func (c *Client) Fetch(ctx context.Context, address, program string, files []string, first, end int) (*Fetch, error) {
	stream, err := c.Open(ctx, address, RouteFetch, FetchRequest{program, files, first, end})
	if err != nil {
		return nil, err
	}
	stream.closeSend()
	return &Fetch{stream: stream, files: files}, nil
}

// Next returns the next block, or [io.EOF] after each file. A block is aligned
// to 8 bytes and valid until the next call. Any other error ends the Fetch, and
// concerns the file that was being read.
func (f *Fetch) Next() (block []byte, err error) {
	if f.err != nil {
		return nil, f.err
	}
	if len(f.files) == 0 {
		return nil, io.EOF
	}
	block, err = f.decoder.Next(f.stream, f.files[0])
	if errors.Is(err, io.EOF) {
		f.files = f.files[1:]
	} else {
		f.err = err
	}
	return block, err
}

// Close ends the Fetch. The last block is no longer valid.
func (f *Fetch) Close() {
	f.stream.Close()
	f.decoder.Release()
	f.err = io.ErrClosedPipe
}
