package proto

import (
	"fmt"
	"slices"
)

// Spec describes a collection like c, with about as many shards as it has grown to.
func (c *Collection) Spec() Spec {
	spec := Spec{Name: c.Name, Ranged: !c.Hashed(), Replicas: c.Replicas}
	switch {
	case c.Hashed():
		spec.Shards = len(c.Shards)
	case c.Buckets > 1:
		spec.Salt, spec.Shards = c.Buckets, min(len(c.Shards), c.Buckets)
	default:
		for _, s := range c.Shards[1:] {
			spec.Splits = append(spec.Splits, s.Start.Key())
		}
	}
	return spec
}

// Select returns the visible collections with those names, each once, or all if there are no names.
func (m *Map) Select(names []string) (selected []*Collection, _ error) {
	for _, name := range names {
		if m.Named(name) == nil {
			return nil, fmt.Errorf("%w: %.140q", ErrNoCollection, name)
		}
	}
	for _, c := range m.Collections {
		if !c.Hidden && (len(names) == 0 || slices.Contains(names, c.Name)) {
			selected = append(selected, c)
		}
	}
	return selected, nil
}
