package advice

import (
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	sampleKeys  = 1 << 17
	sampleBytes = 16 << 20
	// A key with more than one in this many requests is among the frequent ones.
	frequentKeys = 1024
)

// A sample is the different keys whose hashes are below a bound, which falls as it fills. How
// often a key comes does not change its chance.
type sample struct {
	halvings int
	keys     map[string]uint64 // to their hashes
	bytes    int
}

func (s *sample) add(key string, hash uint64) {
	if hash > math.MaxUint64>>s.halvings {
		return
	}
	if _, known := s.keys[key]; known {
		return
	}
	s.keys[strings.Clone(key)] = hash
	for s.bytes += len(key); len(s.keys) > sampleKeys || s.bytes > sampleBytes; {
		s.halvings++
		for key, hash := range s.keys {
			if hash > math.MaxUint64>>s.halvings {
				delete(s.keys, key)
				s.bytes -= len(key)
			}
		}
	}
}

func (s *sample) sorted() []string { return slices.Sorted(maps.Keys(s.keys)) }

// frequent is the summary of Misra and Gries.
type frequent map[string]*int64

func (f frequent) add(key string) {
	if count := f[key]; count != nil {
		*count++
		return
	}
	if len(f) < frequentKeys {
		f[strings.Clone(key)] = new(int64(1))
		return
	}
	for key, count := range f {
		if *count--; *count == 0 {
			delete(f, key)
		}
	}
}
