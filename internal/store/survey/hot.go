package survey

import (
	"cmp"
	"slices"
)

// A shard is a hotspot if it serves at least hotRate keys a second, and hotTimes the mean of the
// other shards of its collection.
const (
	hotRate  = 50
	hotTimes = 4
)

// A Busy shard is one that serves something.
type Busy struct {
	Collection string `json:"collection"`
	*Shard
	// Times is its rate over the mean of its collection's shards.
	Times   float64 `json:"times_mean"`
	Hotspot bool    `json:"hotspot"`
}

// A BusyKey is a hot key of some collection.
type BusyKey struct {
	Collection string `json:"collection"`
	HotKey
	// Share is its part of its collection's rate.
	Share float64 `json:"share"`
}

// Hottest returns the n busiest shards, hotspots first, and the n busiest keys.
func (s *Status) Hottest(n int) ([]Busy, []BusyKey) {
	shards, keys := []Busy{}, []BusyKey{}
	for _, c := range s.Collections {
		all := c.ByShard.Rate
		for _, shard := range c.Shards {
			if rate := shard.Rate(); rate >= 0.05 {
				others := all.Total/all.Mean - 1
				hot := rate >= hotRate && others > 0.5 && rate*others >= hotTimes*(all.Total-rate)
				shards = append(shards, Busy{c.Name, shard, rate / all.Mean, hot})
			}
		}
		for _, key := range c.Hot {
			if key.Rate >= 0.05 {
				keys = append(keys, BusyKey{c.Name, key, key.Rate / max(all.Total, key.Rate)})
			}
		}
	}
	slices.SortStableFunc(shards, func(a, b Busy) int {
		switch {
		case a.Hotspot == b.Hotspot:
			return cmp.Compare(b.Rate(), a.Rate())
		case a.Hotspot:
			return -1
		}
		return 1
	})
	slices.SortStableFunc(keys, func(a, b BusyKey) int { return cmp.Compare(b.Rate, a.Rate) })
	return shards[:min(n, len(shards))], keys[:min(n, len(keys))]
}
