package proto

import "encoding/binary"

// A Kind says what the body of a [Request] is.
type Kind uint8

// The kinds of requests, each with its body and that of its reply.
const (
	// Read has Ops; Results. It and Write stop early if the results grow past MaxRequest.
	Read Kind = iota + 1
	// Scan has a Query; a Page.
	Scan
	// Write has Ops, which take effect together; Results.
	Write
	// Atomic is a Write of which nothing takes effect unless every Op ends OK.
	Atomic
	// Load has a LoadStep, an attempt's number, and for LoadRows Ops; a Loading.
	Load
)

// Writes reports whether such a request goes through the log.
func (k Kind) Writes() bool { return k >= Write }

// Freshness says which replicas may answer a read.
type Freshness uint8

// The degrees of freshness.
const (
	FromLeader   Freshness = iota // linearizable
	FromAnyVoter                  // linearizable too: the voter first asks the leader how far it must be
	Stale                         // any replica that has a leader, at once
)

// A Request goes to the shard of a collection that holds the position At.
type Request struct {
	Kind       Kind
	Freshness  Freshness
	Collection CollectionID
	At         Position
	// A shard applies a write once for each Client and Sequence, and keeps its reply until the
	// client says, by a higher Low, that it will not ask again.
	Client, Sequence, Low uint64
	Body                  []byte
}

// Append encodes the request.
func (q *Request) Append(b []byte) []byte {
	b = AppendUints(append(b, byte(q.Kind), byte(q.Freshness)), uint64(q.Collection), q.Client, q.Sequence, q.Low)
	return AppendBytes(AppendBytes(b, q.At), q.Body)
}

// Read decodes a request, which points into r's data.
func (q *Request) Read(r *Reader) {
	*q = Request{
		Kind: Kind(r.Byte()), Freshness: Freshness(r.Byte()), Collection: CollectionID(r.Uint()),
		Client: r.Uint(), Sequence: r.Uint(), Low: r.Uint(), At: r.Bytes(), Body: r.Bytes(),
	}
}

// Check reports whether a request is well formed and within the limits.
func (q *Request) Check() error {
	r := Reader{Data: q.Body}
	switch {
	case q.Kind < Read || q.Kind > Load || len(q.At) < 2 || len(q.Body) > 4*MaxRequest:
		return errMalformed
	case q.Kind == Scan:
		new(Query).Read(&r)
		return r.Err()
	case q.Kind == Load:
		r.Byte()
		r.Uint()
	}
	for op := new(Op); r.More(); {
		op.Read(&r)
		if err := op.Check(); err != nil {
			return err
		}
		if q.Kind == Read && op.Verb.Writes() {
			return errMalformed
		}
	}
	return r.Err()
}

// A Status is how a [Request] ended. Only after Done or Lost can it have taken effect.
type Status uint8

// The statuses.
const (
	Done     Status = iota + 1
	Moved           // this node does not lead the shard; Reply.Leader may
	Busy            // try again soon
	Closed          // the collection is being replaced or dropped
	Spans           // some of the keys are in another shard
	Oversize        // the results of an Atomic are past MaxRequest
	Refused         // the body says why
	Lost            // the leader or the connection went away before the answer
	Cleared         // a read may go ahead; only within a node
)

// A Reply answers a [Request].
type Reply struct {
	Status Status
	Leader NodeID
	Body   []byte
}

// Append encodes the reply.
func (p *Reply) Append(b []byte) []byte {
	return AppendBytes(binary.AppendUvarint(append(b, byte(p.Status)), uint64(p.Leader)), p.Body)
}

// Read decodes a reply, which points into r's data.
func (p *Reply) Read(r *Reader) { *p = Reply{Status(r.Byte()), NodeID(r.Uint()), r.Bytes()} }

// A Call is a request under way.
type Call struct {
	Request
	Reply Reply
	// Tag is the caller's own.
	Tag uint64
	// To is given the call once it has its reply. It must not block.
	To Receiver
	// Clearance is what a node needs to carry out a Cleared read.
	Clearance Clearance
}

// A Receiver takes answered calls.
type Receiver interface{ Receive(*Call) }

// Answer gives the call its reply.
func (c *Call) Answer(reply Reply) {
	c.Reply = reply
	c.To.Receive(c)
}

// A Clearance says that a node's data for Shard was recent enough, and whole, as of its
// count of wiped ranges.
type Clearance struct {
	Shard *Descriptor
	Wipes uint64
	Now   int64 // the time to judge expiry by
}

// A LoadStep is a step of one attempt to fill a shard of a hidden collection.
type LoadStep uint8

// The steps. A sealed shard ignores them all.
const (
	LoadBegin LoadStep = iota + 1 // empties the shard, unless this or a later attempt has begun
	LoadRows                      // ignored unless the attempt is the one that began last
	LoadSeal                      // likewise
)

// Loading is how far the load of a shard is.
type Loading struct {
	Attempt uint64
	Rows    uint64
	Sum     uint64 // of the xxHash of each step's operations
	Sealed  bool
}

// Append encodes the state.
func (l *Loading) Append(b []byte) []byte {
	return append(AppendUints(b, l.Attempt, l.Rows, l.Sum), Flag(l.Sealed))
}

// Read decodes the state.
func (l *Loading) Read(r *Reader) { *l = Loading{r.Uint(), r.Uint(), r.Uint(), r.Byte() != 0} }

// Flag encodes a bool.
func Flag(b bool) byte {
	if b {
		return 1
	}
	return 0
}
