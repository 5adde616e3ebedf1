package proto

import (
	"encoding/binary"
	"fmt"
)

// A Verb says what an [Op] does to its key.
type Verb uint8

// The verbs. All but a Put without a condition or flags report in Result.Found and
// Result.Expires what the key was before.
const (
	Get      Verb = iota + 1 // Result.Value
	Stat                     // Result.N is the value's length
	Put                      // stores Value, with Expiry
	Delete                   //
	Add                      // adds N to a decimal integer, which starts at 0; Result.N is the sum
	AddFloat                 // adds the number in Value; Result.Value is the sum
	Append                   // appends Value; Result.N is the new length
	Patch                    // writes Value at offset N, padding with zeros; Result.N is the new length
	Expire                   // sets Expiry on a key that exists, or else is Unmet
	Reap                     // deletes the key if it has expired
)

// Writes reports whether the verb can change its key.
func (v Verb) Writes() bool { return v > Stat }

// A Condition must hold for an [Op] to take effect. Otherwise its result is Unmet.
type Condition uint8

// The conditions. For the last two, a key without an expiry expires later than any time.
const (
	Always Condition = iota
	IfAbsent
	IfPresent
	IfEqual // the value is Op.Old
	IfExpiring
	IfLasting // it exists and has no expiry
	IfExpiresSooner
	IfExpiresLater
)

// Flags change an [Op].
type Flags uint8

// The flags.
const (
	ReturnOld  Flags = 1 << iota // Result.Value is the value before, whether or not the condition held
	KeepExpiry                   // a Put leaves the key's expiry as it is
	Absolute                     // Expiry is a Unix time
	Optional                     // an atomic batch goes on however the operation ends
)

// An Op is an operation on one key.
type Op struct {
	Verb            Verb
	When            Condition
	Flags           Flags
	Key, Value, Old []byte
	N               int64
	// Expiry is in milliseconds from the time of the write, and 0 for none. A time that has
	// passed deletes the key. Add, AddFloat, Append and Patch keep the expiry of a key that exists.
	Expiry int64
}

// Size is what the operation counts towards MaxRequest.
func (op *Op) Size() int { return len(op.Key) + len(op.Value) + len(op.Old) + 8 }

// Check reports whether the operation is well formed and within the limits.
func (op *Op) Check() error {
	switch size := max(len(op.Value), len(op.Old)); {
	case len(op.Key) > MaxKey:
		return fmt.Errorf("%w: a key of %d bytes, %.20q..., is over the limit of 8 KiB", ErrTooLarge, len(op.Key), op.Key)
	case size > MaxValue:
		return fmt.Errorf("%w: a value of %d bytes, for the key %.60q, is over the limit of 4 MiB", ErrTooLarge, size, op.Key)
	case op.Verb < Get || op.Verb > Reap || op.When > IfExpiresLater || op.Verb == Patch && op.N < 0:
		return errMalformed
	}
	return nil
}

// Append encodes the operation.
func (op *Op) Append(b []byte) []byte {
	b = AppendBytes(AppendBytes(append(b, byte(op.Verb), byte(op.When)<<4|byte(op.Flags)), op.Key), op.Value)
	if op.When == IfEqual {
		b = AppendBytes(b, op.Old)
	}
	return binary.AppendVarint(binary.AppendVarint(b, op.N), op.Expiry)
}

// Read decodes an operation, which points into r's data.
func (op *Op) Read(r *Reader) {
	op.Verb = Verb(r.Byte())
	modes := r.Byte()
	op.When, op.Flags = Condition(modes>>4), Flags(modes&15)
	op.Key, op.Value, op.Old = r.Bytes(), r.Bytes(), nil
	if op.When == IfEqual {
		op.Old = r.Bytes()
	}
	op.N, op.Expiry = r.Int(), r.Int()
}

// A Code is how an [Op] ended. With any but OK it changed nothing.
type Code uint8

// The codes.
const (
	OK         Code = iota
	Unmet           // its condition did not hold
	NotInteger      // the value is no decimal integer of 64 bits
	NotFloat        // the value is no number
	Overflow        // the sum is out of range
	TooLarge        // the value would be past MaxValue
	Aborted         // another operation of its atomic batch did not end OK
	Failed          // see Result.Err
)

// A Result is the outcome of an [Op].
type Result struct {
	Code    Code
	Found   bool
	Value   []byte
	N       int64
	Expires int64 // in Unix milliseconds, or 0
	// Err is why the operation's shard did not answer. It is never sent.
	Err error
}

const (
	resultFound   = 1 << 4
	resultDetails = 1 << 5
)

// Append encodes the result.
func (res *Result) Append(b []byte) []byte {
	head := byte(res.Code)
	if res.Found {
		head |= resultFound
	}
	if len(res.Value) == 0 && res.N == 0 && res.Expires == 0 {
		return append(b, head)
	}
	b = AppendBytes(append(b, head|resultDetails), res.Value)
	return binary.AppendVarint(binary.AppendVarint(b, res.N), res.Expires)
}

// Read decodes a result, which points into r's data.
func (res *Result) Read(r *Reader) {
	head := r.Byte()
	*res = Result{Code: Code(head & 15), Found: head&resultFound != 0}
	if head&resultDetails != 0 {
		res.Value, res.N, res.Expires = r.Bytes(), r.Int(), r.Int()
	}
}
