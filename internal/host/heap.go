package host

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// LimitHeap makes the collector keep the Go heap of a process with the given budget within
// what the engine leaves for it, unless GOMEMLIMIT is set. If the program itself holds more,
// the limit follows, since collecting all the time would free nothing.
func LimitHeap(budget int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		followHeap(budget/10*4 + 24<<20)
	}
}

func followHeap(least int64) {
	debug.SetMemoryLimit(max(least, liveHeap()/4*5+12<<20))
	runtime.AddCleanup(new(*byte), followHeap, least) // runs after the next collection
}

func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}

// PaceHeap makes the collector of a process that is mostly cache let the heap grow by a third,
// and by at least room, unless GOGC is set. The default would double the cache, or collect all
// the time where that is outside the heap.
func PaceHeap(room int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(max(33, 100*room/max(liveHeap(), 4<<20))))
		runtime.AddCleanup(new(*byte), PaceHeap, room)
	}
}
