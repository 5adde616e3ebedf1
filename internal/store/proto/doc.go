// Package proto owns what the store's nodes and clients say to each other: the
// map, operations and their results, and reports. It does no I/O.
//
// Keys, operations and the map are also stored on disk as they are encoded here.
// So constants keep their numbers and JSON fields their names.
package proto

import (
	"errors"
	"fmt"
)

// The limits of the store.
const (
	MaxKey     = 8 << 10
	MaxValue   = 4 << 20
	MaxRequest = 16 << 20 // the keys and values of one call
	MaxShards  = 4096     // in a cluster
	MaxName    = 128
)

// Errors that callers act on.
var (
	// ErrTooLarge means that a key, a value or a request is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrUnavailable means that a shard did not answer, and that nothing was written.
	ErrUnavailable = errors.New("unavailable")
	// ErrUnknown means that a write may or may not take effect.
	ErrUnknown = errors.New("outcome unknown")
	// ErrSpansShards means that the keys of an atomic batch are not in one shard.
	ErrSpansShards = errors.New("the keys are in more than one shard")
	// ErrNoCollection means that no collection has that name.
	ErrNoCollection = errors.New("no such collection")
	// ErrExists means that a collection has that name already.
	ErrExists = errors.New("the collection exists")
	// ErrInvalid means that a request cannot be carried out as it stands.
	ErrInvalid = errors.New("invalid request")
)

var errMalformed = fmt.Errorf("%w: malformed message", ErrInvalid)
