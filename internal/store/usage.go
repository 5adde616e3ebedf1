package store

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// decay is what remains of a count after a second. Rates so cover about the last ten.
	decay = 0.9
	// samples is how many recently used keys a replica keeps.
	samples = 128
	// trialSamples is how many it takes to judge a place for a split.
	trialSamples = 32
	hotKeys      = 5
)

// usage is what a leader knows of its shard's size and load.
type usage struct {
	census  machine.Census
	written int64  // bytes since the census, and more than 0 if there is none
	counted uint64 // the tick of the census

	reads, writes float64 // keys, decayed
	seconds       float64 // that they were counted for, decayed alike
	sample        []proto.Position

	// A split must divide the load to come. Keys that follow the time all come after any place
	// that past keys suggest, so a place is tried on later samples before it is proposed.
	trial         proto.Position
	before, after int
	byLoad        proto.Position
}

// note counts a request, and samples its keys.
func (u *usage) note(q *proto.Request, d *proto.Descriptor) {
	if q.Kind == proto.Scan || q.Kind == proto.Load {
		u.reads += float64(proto.Flag(q.Kind == proto.Scan))
		return
	}
	var op proto.Op
	for in := (proto.Reader{Data: q.Body}); in.More(); {
		switch op.Read(&in); {
		case op.Verb == proto.Reap:
			continue
		case op.Verb.Writes():
			u.writes++
		default:
			u.reads++
		}
		if rand.Float64()*(u.reads+u.writes) < samples {
			u.take(proto.At(proto.Bucket(op.Key, d.Buckets), op.Key))
		}
	}
}

func (u *usage) take(p proto.Position) {
	if len(u.sample) < samples {
		u.sample = append(u.sample, p)
	} else {
		u.sample[rand.IntN(samples)] = p
	}
	if bytes.Compare(p, u.trial) < 0 {
		u.before++
	} else {
		u.after++
	}
}

func (u *usage) sorted() []proto.Position {
	return slices.SortedFunc(slices.Values(u.sample), func(a, b proto.Position) int { return bytes.Compare(a, b) })
}

// age lets a second pass, and reports whether the rates have changed.
func (u *usage) age(d *proto.Descriptor) bool {
	if u.reads+u.writes == 0 {
		return false
	}
	u.reads, u.writes, u.seconds = u.reads*decay, u.writes*decay, (u.seconds+1)*decay
	if u.reads+u.writes < 0.5 {
		*u = usage{census: u.census, written: u.written, counted: u.counted}
	}
	if n := u.before + u.after; n >= trialSamples {
		if u.byLoad = nil; 5*min(u.before, u.after) >= n {
			u.byLoad = u.trial
		}
		u.trial, u.before, u.after = machine.Middle(d, u.sorted()), 0, 0
	}
	return true
}

// report fills in a leader's figures.
func (u *usage) report(r *proto.ReplicaReport) {
	r.Keys, r.Bytes, r.Counted, r.BySize, r.ByLoad = u.census.Keys, u.census.Bytes, u.written == 0, u.census.Middle, u.byLoad
	seconds := u.seconds + 0.5 // the second under way
	r.Reads, r.Writes = u.reads/seconds, u.writes/seconds
	for sorted := u.sorted(); len(sorted) > 0; {
		n := 1
		for n < len(sorted) && bytes.Equal(sorted[n], sorted[0]) {
			n++
		}
		if n >= 3 { // fewer are chance
			r.Hot = append(r.Hot, proto.HotKey{Key: sorted[0].Key(), Rate: (r.Reads + r.Writes) * float64(n) / float64(len(u.sample))})
		}
		sorted = sorted[n:]
	}
	slices.SortStableFunc(r.Hot, func(a, b proto.HotKey) int { return cmp.Compare(b.Rate, a.Rate) })
	r.Hot = r.Hot[:min(len(r.Hot), hotKeys)]
}
