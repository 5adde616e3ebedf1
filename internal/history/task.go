package history

import (
	"encoding/binary"
	"strconv"
)

// Why an attempt was made.
const (
	First = iota
	Retry
	Backup
	Recomputation
)

// How an attempt ended.
const (
	Underway = iota
	Accepted
	Errored
	Killed   // it lost to its twin, or its job had ended
	Vanished // with its node or its executor
)

// A Task is one attempt.
type Task struct {
	Stage, Index, Worker int
	Start, Took          Micros
	Cause, Outcome       int
	Shuffled, Spilled    int64
}

// Columns names the numbers of each row of [Rows].
var Columns = [...]string{"stage", "index", "worker", "start_us", "took_us", "cause", "outcome", "shuffle_bytes", "spill_bytes"}

// A Batch holds tasks of one job, at about 15 bytes each. Only a viewer unpacks them.
type Batch struct {
	Job    int    `json:"job"`
	Rev    int64  `json:"rev"`
	Packed []byte `json:"packed"`
}

// Pack appends t to the tasks of a batch.
func (t Task) Pack(packed []byte) []byte {
	for _, n := range [len(Columns)]int64{
		int64(t.Stage), int64(t.Index), int64(t.Worker), t.Start, t.Took, int64(t.Cause), int64(t.Outcome), t.Shuffled, t.Spilled,
	} {
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return packed
}

// Rows appends the tasks of batches to text, as a JSON array with an array for each.
func Rows(text []byte, batches []Batch) []byte {
	text = append(text, '[')
	empty := len(text)
	for _, b := range batches {
		for rest := b.Packed; len(rest) > 0; text = append(text, ']') {
			if len(text) > empty {
				text = append(text, ',')
			}
			separator := byte('[')
			for range Columns {
				n, size := binary.Uvarint(rest)
				if rest = rest[max(size, 0):]; size <= 0 {
					rest = nil
				}
				text, separator = strconv.AppendUint(append(text, separator), n, 10), ','
			}
		}
	}
	return append(text, ']')
}
