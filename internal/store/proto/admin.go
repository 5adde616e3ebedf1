package proto

import (
	"errors"
	"fmt"
	"regexp"
)

// A Spec describes a collection to make.
type Spec struct {
	Name string
	// Ranged partitions by key range, and not by hash.
	Ranged bool
	// Salt spreads a ranged collection's keys over that many buckets.
	Salt int
	// Shards defaults to 64 by hash, and otherwise to one for each bucket.
	Shards int
	// Splits are the keys at which a ranged collection's first shards begin.
	Splits   [][]byte
	Replicas int
}

var namePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:-]*$`)

// CheckName reports whether a collection may have that name.
func CheckName(name string) error {
	if len(name) > MaxName || !namePattern.MatchString(name) {
		return fmt.Errorf("%w: %.140q cannot name a collection: use up to %d letters, digits and _ . : -", ErrInvalid, name, MaxName)
	}
	return nil
}

// An Order asks the directory's leader for one change, or for none. All may be repeated.
type Order struct {
	Join *Contact `json:",omitempty"`
	// Create makes a collection, which Hidden keeps for a bulk load. Creation is random, and
	// tells a repeated order from another.
	Create   *Spec  `json:",omitempty"`
	Hidden   bool   `json:",omitempty"`
	Creation string `json:",omitempty"`
	// Renew keeps a hidden collection for another while.
	Renew CollectionID `json:",omitempty"`
	// Publish gives a hidden collection its name. Replace lets it take that of another.
	Publish CollectionID `json:",omitempty"`
	Replace bool         `json:",omitempty"`
	// Abandon drops a hidden collection unless it is being published.
	Abandon CollectionID `json:",omitempty"`
	Drop    CollectionID `json:",omitempty"`
	Drain   NodeID       `json:",omitempty"`
	// Split cuts the shard that holds At.
	Split CollectionID `json:",omitempty"`
	At    Position     `json:",omitempty"`
}

// An Outcome answers an [Order] with the map after it, an error, or neither if the node does
// not lead the directory.
type Outcome struct {
	Map    *Map
	Error  string
	Kind   int    // of the error
	Leader string // an address to try
}

var errorKinds = []error{ErrInvalid, ErrNoCollection, ErrExists, ErrTooLarge, ErrUnavailable}

// Refusal returns the outcome that carries err.
func Refusal(err error) Outcome {
	o := Outcome{Error: err.Error()}
	for i, kind := range errorKinds {
		if errors.Is(err, kind) {
			o.Kind = i
		}
	}
	return o
}

// Err returns the error that the outcome carries.
func (o Outcome) Err() error {
	if o.Error == "" {
		return nil
	}
	return refusal{o.Error, errorKinds[min(uint(o.Kind), uint(len(errorKinds)-1))]}
}

type refusal struct {
	text string
	kind error
}

func (e refusal) Error() string { return e.text }
func (e refusal) Unwrap() error { return e.kind }

// A Survey asks a node for a [Report].
type Survey struct {
	// Node is the UID of the node that is meant.
	Node string
	// LeadersOnly leaves out the followers, and Since all replicas if it is the node's Changes.
	LeadersOnly bool
	Since       uint64
	// Recount spends up to a second on counts of keys that are out of date.
	Recount bool
	// Hash reads all data, to give each replica's Hash.
	Hash bool
}

// A Report is what a node says of its replicas.
type Report struct {
	Contact
	Changes   uint64
	DiskBytes uint64
	Held      int // its replicas, besides the directory's
	Replicas  []ReplicaReport
}

// A ReplicaReport describes one replica.
type ReplicaReport struct {
	Descriptor
	Leader          NodeID
	Term            uint64
	First, Last     uint64 // of the log
	Commit, Applied uint64
	Fenced          bool
	Hash            uint64   `json:",omitempty"`
	Keys, Bytes     int64    // counted by the leader, in the background
	Counted         bool     // nothing was written since
	Reads, Writes   float64  // keys a second, lately
	Hot             []HotKey `json:",omitempty"`
	BySize, ByLoad  Position `json:",omitempty"` // where a split would halve each, if one would
}

// A HotKey is a key with its estimated reads and writes a second.
type HotKey struct {
	Key  []byte
	Rate float64
}
