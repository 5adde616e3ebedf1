package driver

import (
	"maps"
	"slices"

	"github.com/brasa-engine/brasa/internal/plan"
)

// A CacheState tells how much of a cache is stored.
type CacheState struct {
	ID            plan.ID
	Site          plan.Site
	Note          string
	Stored, Parts int
}

// Caches lists the caches that an action has planned and the program can still reach.
func (d *Driver) Caches() (all []CacheState) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(d.stored)) {
		if ref := d.stored[id].ref.Value(); ref != nil && ref.Kind == plan.Cache {
			state := CacheState{ID: id, Site: ref.Site, Note: ref.Note, Parts: ref.Parts}
			for part := range ref.Parts {
				state.Stored += min(len(d.Scheduler.Holders(id, part)), 1)
			}
			all = append(all, state)
		}
	}
	return all
}

// Node returns the ID of the dataset's node, or 0 if no action has planned it.
func (l *Lazy) Node() plan.ID {
	if l.Err() != nil {
		return 0
	}
	l.Driver.planning.Lock()
	defer l.Driver.planning.Unlock()
	if l.ref == nil {
		return 0
	}
	return l.ref.ID
}
