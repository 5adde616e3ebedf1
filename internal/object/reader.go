package object

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

const (
	// A first request is small, so that it is soon answered and little is lost if no more is read.
	firstFetch = 256 << 10
	leastFetch = 64 << 10
	// A stream's share of the window is fetched by this many requests at once.
	fetchesAtOnce = 4
	// maxGuesses bounds the streams that are not within an expected range.
	maxGuesses = 4
)

// A Reader reads one version of an object, and fetches ahead of each place where it is read in
// order. It is safe for concurrent use.
type Reader struct {
	store  Store
	info   Info
	window int64 // the bytes that all streams together may be ahead
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu      sync.Mutex
	streams []*stream // the one read last is last
	err     error
}

// A stream is a place where the object is read in order.
type stream struct {
	pos     int64    // where the last read ended
	end     int64    // of the expected range; what is fetched beyond it is a guess
	next    int64    // where the fetches end
	fetches []*fetch // consecutive
}

type fetch struct {
	start  int64
	buf    *[]byte
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// NewReader makes no request yet.
func NewReader(ctx context.Context, store Store, info Info) *Reader {
	// The readers of all slots get a quarter of the heap.
	window := debug.SetMemoryLimit(-1) / 4 / int64(runtime.GOMAXPROCS(0))
	r := &Reader{store: store, info: info, window: min(max(window, 2<<20), 32<<20)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Expect says that the bytes in [start, end) will be read in order, and starts to fetch them.
func (r *Reader) Expect(start, end int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if end = min(end, r.info.Size); start >= end || r.ctx.Err() != nil {
		return
	}
	s := &stream{pos: start, end: end, next: start}
	if r.streams = append(r.streams, s); int64(len(r.streams))*firstFetch <= r.window {
		r.fetch(s, min(end-start, firstFetch))
	}
}

// ReadAt implements [io.ReaderAt]. A missing object is [ErrChanged].
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	for end := min(offset+int64(len(p)), r.info.Size); offset < end; {
		if r.err != nil {
			return n, r.err
		}
		if r.err = r.ctx.Err(); r.err != nil {
			continue
		}
		s := r.streamAt(offset)
		r.advance(s, offset, end)
		f := s.fetches[0]
		if <-f.done; f.err == nil {
			copied := copy(p[n:], (*f.buf)[offset-f.start:])
			n, offset = n+copied, offset+int64(copied)
			s.pos = offset
		} else if r.err = f.err; errors.Is(f.err, fs.ErrNotExist) {
			r.err = ErrChanged
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Err returns the failure of a read, after which all reads fail.
func (r *Reader) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// streamAt returns the stream that offset belongs to, or a new one.
func (r *Reader) streamAt(offset int64) *stream {
	var found *stream
	for _, belongs := range []func(*stream) bool{
		func(s *stream) bool { return len(s.fetches) > 0 && s.fetches[0].start <= offset && offset < s.next },
		func(s *stream) bool { return s.pos <= offset && offset < s.end },
		func(s *stream) bool { return s.next == offset },
	} {
		if i := slices.IndexFunc(r.streams, belongs); i >= 0 {
			found = r.streams[i]
			r.streams = slices.Delete(r.streams, i, i+1)
			break
		}
	}
	if found == nil {
		found = &stream{pos: offset, end: offset, next: offset}
	}
	guesses := 0
	for i, s := range slices.Backward(r.streams) {
		if s.pos >= s.end {
			if guesses++; guesses >= maxGuesses {
				s.dropBefore(s.next)
				r.streams = slices.Delete(r.streams, i, i+1)
			}
		}
	}
	r.streams = append(r.streams, found)
	return found
}

// advance makes the first fetch of s hold offset, and starts those that follow. The read in
// hand goes up to end.
func (r *Reader) advance(s *stream, offset, end int64) {
	s.dropBefore(offset)
	s.next = max(s.next, offset)
	// Past its range, a stream runs as far ahead as it has come, so a guess wastes at most half.
	beyond := max(offset-s.end, 0)
	horizon := min(max(s.end, end+beyond), r.info.Size)
	sharers := int64(1)
	for _, other := range r.streams {
		if other != s && other.pos < other.end {
			sharers++
		}
	}
	share := max(r.window/sharers, leastFetch)
	size := max(share/fetchesAtOnce, min(share, firstFetch))
	for s.next < horizon && (len(s.fetches) == 0 || s.next+size-s.fetches[0].start <= share) {
		n := horizon - s.next
		if horizon > s.end {
			n = max(n, beyond, leastFetch)
		}
		r.fetch(s, min(n, size, r.info.Size-s.next))
	}
}

func (r *Reader) fetch(s *stream, n int64) {
	ctx, cancel := context.WithCancel(r.ctx)
	f := &fetch{start: s.next, buf: spareBuffers.Get().(*[]byte), cancel: cancel, done: make(chan struct{})}
	if room := int64(cap(*f.buf)); room < n || room > 4*n {
		*f.buf = make([]byte, n)
	}
	*f.buf = (*f.buf)[:n]
	s.fetches, s.next = append(s.fetches, f), s.next+n
	r.wg.Go(func() {
		defer close(f.done)
		f.err = r.store.ReadAt(ctx, r.info.Path, r.info.Version, *f.buf, f.start)
	})
}

// dropBefore gives up the fetches that end at or before offset.
func (s *stream) dropBefore(offset int64) {
	for len(s.fetches) > 0 {
		f := s.fetches[0]
		if f.start+int64(len(*f.buf)) > offset {
			return
		}
		f.cancel()
		select {
		case <-f.done:
			spareBuffers.Put(f.buf)
		default: // it may still be written to
		}
		s.fetches = slices.Delete(s.fetches, 0, 1)
	}
}

// Close ends the requests that are under way.
func (r *Reader) Close() error {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wg.Wait()
	for _, s := range r.streams {
		s.dropBefore(s.next)
	}
	r.streams = nil
	return nil
}
