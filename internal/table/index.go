package table

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/brasa-engine/brasa/internal/mem"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/spool"
	"github.com/brasa-engine/brasa/internal/work"
)

// diskBlock is what a lookup reads of an index that did not fit in memory.
const diskBlock = 2 << 10

// maxPacked keeps offsets within 32 bits, and the directory's size within an int.
const maxPacked = min(math.MaxUint32, math.MaxInt/8)

// An Index finds the records of a key, in the order in which they were given. It is
// read-only, and shared by the tasks of a process.
//
// In memory it is two blocks: the records, packed by bucket, and each bucket's offset.
// On disk it is small blocks of records in hash order.
type Index struct {
	spool *spool.Spool
	ends  []uint64 // on disk: the last hash of each block
}

// A Source can give its records any number of times.
type Source struct {
	Each    func(emit func(record.Record))
	Records int64
	Bytes   int64 // at least what the records take in a block
}

// BuildIndex indexes a source: in a spool of the group memory if that has room, and
// otherwise with the task's spills.
func BuildIndex(env *work.Env, memory *spool.Group, src Source) *Index {
	index := &Index{}
	built := false
	defer func() {
		if !built {
			index.Drop()
		}
	}()
	index.spool = memory.New()
	if err := index.pack(src); errors.Is(err, spool.ErrNoRoom) {
		index.spool.Drop()
		index.spool = env.Spill.New().Metered(&env.Spilled)
		index.spill(env, src)
	} else {
		env.Check(err)
	}
	env.Check(index.spool.Seal())
	built = true
	return index
}

// pack is a counting sort by bucket.
func (x *Index) pack(src Source) error {
	if src.Bytes > maxPacked {
		return spool.ErrNoRoom
	}
	buckets := 1 << bits.Len64(uint64(src.Records))
	directory, err := x.spool.Alloc(4 * (buckets + 2))
	if err != nil {
		return err
	}
	data, err := x.spool.Alloc(int(src.Bytes))
	if err != nil {
		return err
	}
	clear(directory)
	offsets := mem.Cast[uint32](directory)
	src.Each(func(r record.Record) {
		offsets[record.Bucket(record.Hash(r.Key), buckets)+2] += uint32(record.Size(r))
	})
	for i := 1; i < len(offsets); i++ {
		offsets[i] += offsets[i-1]
	}
	// Now offsets[b+1] is where bucket b starts. Filling moves it to where b ends.
	src.Each(func(r record.Record) {
		at := &offsets[record.Bucket(record.Hash(r.Key), buckets)+1]
		*at = uint32(len(record.Append(data[:*at], r)))
	})
	return nil
}

func (x *Index) spill(env *work.Env, src Source) {
	sorter := record.NewSorter(env, record.Order{By: record.Hashed})
	defer sorter.Close()
	src.Each(sorter.Add)
	sorter.Finish()
	x.ends = []uint64{}
	var block []byte
	for more := true; more; {
		var r record.Record
		last := sorter.Rank
		if r, more = sorter.Next(); len(block) >= diskBlock || !more && len(block) > 0 {
			env.Check(x.spool.Append(block))
			x.ends, block = append(x.ends, last), block[:0]
		}
		block = record.Append(block, r)
	}
}

// Drop frees the index once its probes are closed. A nil Index is allowed.
func (x *Index) Drop() {
	if x != nil {
		x.spool.Drop()
	}
}

// A Probe is one task's use of an Index: push keys, resolve them, then seek each and read
// its values.
type Probe struct {
	env     *work.Env
	reader  *spool.Reader
	ends    []uint64
	offsets []uint32
	data    []byte

	pending int
	staged  []byte
	bounds  [Batch + 1]int // of each key in staged
	hashes  [Batch]uint64
	ahead   [Batch]uintptr

	key, rest []byte // of the key sought
	hash      uint64
	block     int // on disk: the next block that may hold it
}

// Open returns nil if the index is nil or was evicted.
func (x *Index) Open(env *work.Env) *Probe {
	if x == nil {
		return nil
	}
	p := &Probe{env: env, reader: x.spool.Open(), ends: x.ends}
	if p.reader == nil {
		return nil
	}
	if x.ends == nil {
		p.offsets, p.data = mem.Cast[uint32](p.read(0)), p.read(1)
	}
	return p
}

func (p *Probe) read(block int) []byte {
	b, err := p.reader.Block(block)
	p.env.Check(err)
	return b
}

// Close releases the index.
func (p *Probe) Close() { p.reader.Close() }

// Pending is the number of keys pushed and not yet resolved.
func (p *Probe) Pending() int { return p.pending }

// Push adds a key to the batch, and reports whether the batch must now be resolved.
func (p *Probe) Push(key []byte) (full bool) {
	i := p.pending
	p.staged = append(p.staged[:p.bounds[i]], key...)
	p.hashes[i], p.bounds[i+1], p.pending = record.Hash(key), len(p.staged), i+1
	return p.pending == Batch || len(p.staged) > maxStaged
}

// Resolve ends the batch and returns its length.
func (p *Probe) Resolve() int {
	n := p.pending
	p.pending = 0
	if p.ends != nil {
		return n
	}
	buckets := len(p.offsets) - 2
	directory := mem.Address(mem.Cast[byte](p.offsets))
	for i, hash := range p.hashes[:n] {
		p.ahead[i] = directory + 4*uintptr(record.Bucket(hash, buckets))
	}
	mem.Prefetch(p.ahead[:n], 8)
	for i, address := range p.ahead[:n] {
		p.ahead[i] = mem.Address(p.data) + uintptr(p.offsets[(address-directory)/4])
	}
	mem.Prefetch(p.ahead[:n], 24)
	return n
}

// Seek starts on key i of the resolved batch.
func (p *Probe) Seek(i int) {
	p.key, p.hash = p.staged[p.bounds[i]:p.bounds[i+1]], p.hashes[i]
	if p.ends != nil {
		p.rest = nil
		p.block, _ = slices.BinarySearch(p.ends, p.hash)
		return
	}
	bucket := record.Bucket(p.hash, len(p.offsets)-2)
	p.rest = p.data[p.offsets[bucket]:p.offsets[bucket+1]]
}

// Next returns the next value of the key.
func (p *Probe) Next() (value []byte, ok bool) {
	for {
		for rest := p.rest; len(rest) > 0; {
			var r record.Record
			if r, rest = record.Next(rest); string(r.Key) == string(p.key) {
				p.env.Poll()
				p.rest = rest
				return r.Value, true
			}
		}
		if p.block >= len(p.ends) || p.block > 0 && p.ends[p.block-1] > p.hash {
			return nil, false
		}
		p.rest = p.read(p.block)
		p.block++
	}
}
