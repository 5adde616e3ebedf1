package resp

import (
	"math"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A unit is a way to give the time of an expiry.
type unit struct {
	option   string
	millis   int64
	absolute bool
}

var (
	seconds     = &unit{"ex", 1000, false}
	millis      = &unit{"px", 1, false}
	unixSeconds = &unit{"exat", 1000, true}
	unixMillis  = &unit{"pxat", 1, true}
	units       = [...]*unit{seconds, millis, unixSeconds, unixMillis}
)

// apply gives op the expiry that the named command asks for, which some need to be positive.
func (u *unit) apply(op *proto.Op, arg []byte, name string, positive bool) error {
	n, ok := parseInt(arg)
	if !ok {
		return errInteger
	}
	ok = n <= math.MaxInt64/u.millis && n >= math.MinInt64/u.millis && (n > 0 || !positive)
	n *= u.millis
	absolute := u.absolute
	if n <= 0 {
		n, absolute = 1, true // long ago, for 0 would be no expiry
	} else if n > math.MaxInt64/2 && !absolute { // the sum with the shard's clock could overflow
		n, absolute = n+time.Now().UnixMilli(), true
	}
	if !ok || n < 0 {
		return refusef("ERR invalid expire time in '%s' command", name)
	}
	// One less than the greatest, so that a condition can name a later time.
	if op.Expiry = min(n, math.MaxInt64-1); absolute {
		op.Flags |= proto.Absolute
	}
	return nil
}

// parseExpire reads a command of the EXPIRE family. With XX and LT it has a second condition.
func parseExpire(name string, u *unit, args [][]byte) (op proto.Op, alsoExpiring bool, _ error) {
	var nx, xx, gt, lt bool
	for _, arg := range args[3:] {
		switch {
		case is(arg, "nx"):
			nx = true
		case is(arg, "xx"):
			xx = true
		case is(arg, "gt"):
			gt = true
		case is(arg, "lt"):
			lt = true
		default:
			return op, false, refusef("ERR Unsupported option %.128s", arg)
		}
	}
	op = proto.Op{Verb: proto.Expire, Key: args[1]}
	switch {
	case nx && (xx || gt || lt):
		return op, false, refusal("ERR NX and XX, GT or LT options at the same time are not compatible")
	case gt && lt:
		return op, false, refusal("ERR GT and LT options at the same time are not compatible")
	case nx:
		op.When = proto.IfLasting
	case gt:
		op.When = proto.IfExpiresSooner
	case lt:
		op.When = proto.IfExpiresLater
	case xx:
		op.When = proto.IfExpiring
	}
	err := u.apply(&op, args[2], name, false)
	return op, xx && lt, err
}

func expireCommand(name string, u *unit) *command {
	return &command{
		name: name, arity: -3, traits: writes, keys: oneKey,
		plan: func(b *batch, args [][]byte) (step, error) {
			op, alsoExpiring, err := parseExpire(name, u, args)
			if err == nil && alsoExpiring {
				err = errAlone
			}
			b.op(op)
			return step{reply: replyDone}, err
		},
		run: func(c *conn, args [][]byte) error {
			op, _, _ := parseExpire(name, u, args)
			done, err := c.atomically(proto.Op{Verb: proto.Stat, When: proto.IfExpiring, Key: op.Key}, op)
			if err == nil {
				c.out.bool(done)
			}
			return err
		},
	}
}

// timeToLive plans TTL and its kin.
func timeToLive(u *unit) planner {
	return eachKey(proto.Op{Verb: proto.Stat}, func(w *writer, _ *step, r []proto.Result) {
		switch t := r[0].Expires; {
		case !r[0].Found:
			w.int(-2)
		case t == 0:
			w.int(-1)
		default:
			if !u.absolute {
				t = max(t-time.Now().UnixMilli(), 0)
			}
			w.int(t/u.millis + t%u.millis/500)
		}
	})
}
