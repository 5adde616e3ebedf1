// Package wire is what a driver and its executors tell each other. Both run the same binary,
// so messages need no version of their own.
//
// A task's message is small whatever the job's size. The executor asks for what it lacks:
// code, the places of a shuffle's output, the origin of a cached partition.
package wire

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/ship"
	"github.com/brasa-engine/brasa/internal/spool"
)

// Window is how many bytes of results a task may send ahead of their Ack.
const Window = 4 << 20

// Code names a snapshot of a stored node or a root, with the narrow nodes under it. Shuffles
// and caches under those come without their inputs.
type Code struct {
	Nodes   ship.Hash
	Globals ship.Hash // zero if it reads no package variable that travels
}

// Task is the data of a Start frame.
type Task struct {
	Code  Code
	Index int
	Span  *plan.Portion
	// Epoch rises whenever map output moves. Places learned before it are out of date.
	Epoch int64
	// SaveIn, if set, is a shared directory for the map output.
	SaveIn string
}

// An Order is a driver's Message. One field is set.
type Order struct {
	Setup   *Setup
	Drop    plan.ID
	Disable plan.ID
	Ack     int // bytes of the frame's task
	Reply   *Reply
	Export  *Export
	Profile bool // asks for the CPU profile, which ends it
	// Plugins are all that the driver has loaded. Tasks that start later need them.
	Plugins []ship.Hash
}

// Setup is the first Order to each executor.
type Setup struct {
	Memory int64 // 0 leaves it to the node
	// NetworkOnly forbids reading the files of another node of the same machine.
	NetworkOnly bool
	Profile     bool
}

// Export asks for a cached partition as a file, and is the answer too.
type Export struct {
	Request int64
	Part    Part
}

// A Part is a partition of a cache or a map task of a shuffle, and maybe its file.
type Part struct {
	Node  plan.ID
	Index int
	Path  string
}

// A Note is an executor's Message. One field is set.
type Note struct {
	Block    []byte
	Fraction float64
	Ask      *Ask
	Exported *Export
	Profile  *[]byte
}

// An Ask is a question. It has a Blob, which may be a plugin, or else a Part of a node that the frame's task reads.
type Ask struct {
	Request int64
	Blob    ship.Hash
	Secret  string // its name; the answer is a Blob
	Part    Part
}

// A Reply answers an Ask.
type Reply struct {
	Request int64
	Err     string
	Blob    []byte
	Shuffle *Shuffle
	Cache   *Cache
}

// A Place is a block file. One in shared storage has only a Path.
type Place struct {
	Address, Host, Program string
	Path                   string
}

// Shuffle tells where each map task's output is. One that is lost has a zero Place.
type Shuffle struct {
	Epoch          int64
	Outputs        []Place
	Records, Bytes int64
}

// Cache tells how to get a cached partition.
type Cache struct {
	Node    plan.ID
	Enabled bool
	Policy  spool.Policy
	Code    Code
	Copy    Place
	SaveIn  string
}

// Result is the data of an End frame: an [exec.Report], with nodes by their IDs.
type Result struct {
	Err                *Error
	Retry, Unreachable bool
	Missing            *Part
	Cached             []Part
	Tallies            []Tally
	Written            exec.Written
	Stored, Spilled    int64
	Path               string // of the map output
}

// Tally is an [exec.Tally].
type Tally struct {
	Part    Part
	Sums    map[string]int64
	Whole   bool
	Skipped []Skip
}

// Skip is an [exec.Skip].
type Skip struct {
	Counter string
	Err     *Error
}

// FilePrefix begins the name of every file of a node.
func FilePrefix(id plan.ID) string { return fmt.Sprintf("n%d-", id) }

// RemoveFiles removes a node's files from dir. What it misses goes with the directory.
func RemoveFiles(dir string, id plan.ID) {
	prefix := FilePrefix(id)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Encode returns a message's bytes.
func Encode[M any](message M) []byte { return codec.New[M]().Append(nil, message) }

// Decode is the inverse of Encode.
func Decode[M any](data []byte) (message M, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("a message between driver and executor is damaged: %v", value)
		}
	}()
	message, _ = codec.New[M]().Next(data)
	return message, nil
}
