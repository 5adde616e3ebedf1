package rpc

import "time"

// Version names the routes and messages of this file and the form of a [Frame].
// Peers of different versions refuse each other.
const Version = "2"

// DefaultTimeout is how long a peer may be silent, unless a node sets another time.
const DefaultTimeout = 5 * time.Second

// A Route names a call. Messages are JSON.
type Route string

// The routes of a node, each with its request and what follows it.
const (
	RouteJoin    Route = "Join"    // Member; a Roster at each change, and true from the member when it drains
	RouteMembers Route = "Members" // empty; []Member
	RouteWatch   Route = "Watch"   // empty; []Member at each change
	RouteStatus  Route = "Status"  // empty; Status
	RouteAttach  Route = "Attach"  // Program and its binary; true, then frames both ways
	RouteFetch   Route = "Fetch"   // FetchRequest; the stream of a blockfile.Section for each file
	RouteRun     Route = "Run"     // Driver and its binary; its ID, then, unless detached, Signal frames in and output out
	RouteLogs    Route = "Logs"    // ID; output
	RouteStop    Route = "Stop"    // ID; exit status
	RouteAdopt   Route = "Adopt"   // Adoption; the path of the copy
	RouteCopy    Route = "Copy"    // File; its bytes
	RouteRelay   Route = "Relay"   // a member's address; true, then frames with the bytes of a connection, both ways
	RouteDemand  Route = "Demand"  // Demand; true
	RouteMuster  Route = "Muster"  // empty; whether the node knows of a cluster, or would found one

	RoutePage     Route = "Page"     // empty; the address of the web page
	RoutePrograms Route = "Programs" // empty; []history.Program
	RouteHistory  Route = "History"  // history.Query; history.Run or null
	RouteBequeath Route = "Bequeath" // history.Run; true

	// RouteOthers, given to [Serve], stands for all routes that are not.
	RouteOthers Route = "Others"
)

// The routes of the store. Their messages are in package proto and its router.
const (
	RouteMap    Route = "Map"    // MapRequest; the Map
	RouteCalls  Route = "Calls"  // Hello; true, then frames of requests in and of replies out
	RouteDump   Route = "Dump"   // DumpRequest; a frame for each Page
	RouteOrder  Route = "Order"  // Order; Outcome
	RouteReport Route = "Report" // Survey; Report

	RouteGreet    Route = "Greet"    // what a node knows of the others' addresses, both ways
	RouteRaft     Route = "Raft"     // who calls whom; true, then frames of Raft messages in
	RouteSnapshot Route = "Snapshot" // a replica's state; true, then frames of rows in, then true
)

// dataRoutes are all that a data token may call.
var dataRoutes = []Route{RouteRelay, RouteMap, RouteCalls, RouteDump, RouteOrder, RouteReport}

// A Member describes a node.
type Member struct {
	ID       string // new for each start of a node
	Address  string
	Host     string
	Slots    int
	Memory   int64 // the budget of each executor, in bytes
	OS, Arch string
	Draining bool
	// Ceiling is set on a node that scales the cluster: the most slots that there can be.
	Ceiling int `json:",omitempty"`
}

// A Roster is the answer to a node that joins.
type Roster struct {
	Members []Member
	// Redirect is the coordinator's address, if another node was asked.
	Redirect string
	// Timeout is how long the coordinator waits for a heartbeat.
	Timeout time.Duration
}

// A Program is a binary that nodes run for one driver.
type Program struct {
	ID     string // unique in the cluster, and a plain file name
	Name   string
	Binary string // path of the local executable
	Dir    string // the working directory, on a node where it exists
}

// Hello is the first thing that a node tells an executor.
type Hello struct {
	Node    Member
	Program string // its ID
	Dir     string // the program's directory on the node
	Token   string
	Timeout time.Duration
}

// A FetchRequest names partitions [First, End) of block files in a program's directory.
type FetchRequest struct {
	Program    string
	Files      []string
	First, End int
}

// A File is one in a program's directory.
type File struct{ Program, Name string }

// An Adoption asks a node to copy a file from the node at From into the directory of Program.
type Adoption struct {
	Program, From string
	File          File
}

// DemandInterval is how often a driver sends its Demand.
const DemandInterval = 500 * time.Millisecond

// Demand is what a program needs of a cluster that scales.
type Demand struct {
	Program string
	Tasks   int  // that run, or wait only for a slot
	Holds   bool // it has shuffles or caches, which need a node
}

// A Driver is a program whose main function runs on a node. The node chooses its ID.
type Driver struct {
	Program
	Args, Env []string
	// Detach lets it outlive the call that starts it, and keeps its output on the node.
	Detach bool
}

// Status is what one node is doing.
type Status struct {
	Node        Member
	Coordinator bool
	Programs    []ProgramStatus
	Drivers     []DriverStatus
}

// ProgramStatus describes a session.
type ProgramStatus struct {
	ID, Name        string
	PID             int // of the executor, or 0 between two
	Running, Queued int
	Started         time.Time
}

// DriverStatus describes a [Driver].
type DriverStatus struct {
	ID, Name string
	Started  time.Time
	Exited   bool
	Status   int
}
