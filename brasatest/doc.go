// Package brasatest runs a package's tests against a cluster of real processes on this machine,
// under plain go test, and lets them break it.
//
//	func TestMain(m *testing.M) { brasatest.Main(m) }
//
//	func TestSurvivesANode(t *testing.T) {
//		c := brasatest.Start(t, 3)
//		e := c.Engine()
//		squares := e.Range(1000, 6).Map(func(i int) int { return i * i }).Cache()
//		before, _ := squares.Count(t.Context())
//		c.Kill(1)
//		if after, err := squares.Count(t.Context()); after != before {
//			t.Fatal(after, err)
//		}
//	}
//
// # The test binary
//
// Functions travel to executors only in a binary that is built as brasa build does it. So [Main]
// builds the package's tests once more, in that way, and runs those. This needs the go command
// and the package's source in the working directory, as under go test. The race detector carries
// over. Coverage does not, and other build flags do only if they are in GOFLAGS.
//
// # The cluster
//
// [Start] starts a process for each node, on loopback, with a token of the cluster's own. Nodes
// are numbered from 0, and node 0 is the coordinator. Each [Cluster.Engine] is one program, with
// an executor process on every node. Processes and files go when the test ends, or when its
// process dies. A test that fails prints the nodes' logs. Where nodes cannot run, as on Windows,
// Start skips the test.
//
// # Faults
//
//	Kill          the machine is lost, with its executors and files
//	KillExecutor  the executors crash; their shuffle files stay, and the node starts new ones
//	Freeze, Thaw  the machine stops answering, and later goes on
//	Drain, Wait   the node finishes its work and leaves
//	Restart       the node comes back at its address, empty
//	Add           another node joins
//
// These may be called from any goroutine, while jobs run. One that cannot do its work marks the
// test as failed, and returns.
//
// # Tasks
//
// Tasks run in other processes, so they cannot use the test's channels, locks or *testing.T. To
// place a fault at an exact point of a job, let a task create a file in [testing.T.TempDir] and
// wait for another. [Node] tells a task where it runs, and [brasa.Engine.Tasks] tells the test
// how much was done again.
package brasatest
