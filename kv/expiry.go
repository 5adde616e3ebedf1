package kv

import (
	"fmt"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// An Expiry says when a key is deleted, to the millisecond. Of several, the last counts.
type Expiry struct {
	millis int64
	flags  proto.Flags
	err    error
}

// TTL is the time d after the write, by the clock of the shard's leader. It must be positive.
func TTL(d time.Duration) Expiry {
	if d <= 0 {
		return Expiry{err: fmt.Errorf("%w: a time to live of %v is not positive", ErrInvalid, d)}
	}
	return Expiry{millis: (d - 1).Milliseconds() + 1}
}

// Until is the time t. One that has passed deletes the key. The zero time is never, as in an [Entry].
func Until(t time.Time) Expiry {
	if t.IsZero() {
		return Never()
	}
	return Expiry{millis: max(t.UnixMilli(), 1), flags: proto.Absolute}
}

// Never is no expiry.
func Never() Expiry { return Expiry{} }

// KeepExpiry makes a put leave the key's expiry as it is.
func KeepExpiry() Expiry { return Expiry{flags: proto.KeepExpiry} }

func withExpiry(op proto.Op, expiry []Expiry) (proto.Op, error) {
	if len(expiry) == 0 {
		return op, nil
	}
	e := expiry[len(expiry)-1]
	if op.Verb == proto.Expire && e.flags == proto.KeepExpiry {
		op.Verb = proto.Stat
	}
	op.Expiry, op.Flags = e.millis, op.Flags&^proto.KeepExpiry|e.flags
	return op, e.err
}

func expires(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
