package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

func client(t *testing.T, token string) *rpc.Client {
	c, err := rpc.NewClient(token)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func connect(t *testing.T, address, token string) *router.Router {
	r, err := router.New(router.Config{Seeds: func() []string { return []string{address} }, Token: token})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// The fourth node is compute-only and the second store-only.
func TestTheCoordinatorIsTheDirectorysLeader(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 4, func(i int, c *daemon.Config) { c.NoStore, c.Node.NoTasks = i == 3, i == 1 })
	rpcs := client(t, c.Token)
	listed := func(n int) func() error {
		return func() error {
			m := c.Settle()
			members, err := rpcs.Members(t.Context(), c.Node(3).Address())
			if err == nil && (len(members) != n || members[0].Address != m.Node(m.Directory.Leader).Address || len(m.Nodes) > 4) {
				err = fmt.Errorf("the members are %+v, and node %d leads", members, m.Directory.Leader)
			}
			return err
		}
	}
	c.Await("four members", listed(4))
	if status, err := rpcs.Status(t.Context(), c.Node(1).Address()); err != nil || status.Node.Slots != 0 {
		t.Errorf("the store-only node has the status %+v, %v", status, err)
	}
	c.Crash(0, 0)
	c.Await("another coordinator", listed(3))
	fill(t, connect(t, c.Node(3).Address(), c.Token), proto.Default, 10)
	c.Add()
	c.Restart(0)
	c.Await("five members", listed(5))
}

func TestADataTokenReachesOnlyData(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	gate, err := rpc.NewGate(c.Token)
	if err != nil {
		t.Fatal(err)
	}
	address := c.Node(0).Address()
	r := connect(t, address, gate.DataToken())
	fill(t, r, proto.Default, 10)
	expectFilled(t, c.Router, proto.Default, 10)
	for _, order := range []proto.Order{{Drain: 1}, {Join: &proto.Contact{UID: "x"}}} {
		if _, err := r.Order(t.Context(), order); !errors.Is(err, rpc.ErrToken) {
			t.Errorf("%+v gave %v", order, err)
		}
	}
	rpcs := client(t, gate.DataToken())
	for _, route := range []rpc.Route{
		rpc.RouteAttach, rpc.RouteRun, rpc.RouteFetch, rpc.RouteJoin, rpc.RouteLogs, rpc.RouteStop, rpc.RouteRaft, rpc.RouteSnapshot, rpc.RouteGreet,
	} {
		if _, err := rpc.Ask[bool](t.Context(), rpcs, address, route, nil); !errors.Is(err, rpc.ErrToken) || !strings.Contains(err.Error(), "data token") {
			t.Errorf("%s gave %v", route, err)
		}
	}
}

func TestNodesThatShareADirectoryFindTheirOwnStores(t *testing.T) {
	t.Parallel()
	disk, dir := vfs.NewMem(), t.TempDir()
	c := storetest.Start(t, 3, func(_ int, c *daemon.Config) { c.FS, c.Node.Dir = disk, dir })
	create(t, c, proto.Spec{Name: "c", Shards: 6, Replicas: 1})
	fill(t, c.Router, "c", 100)
	for i := range 3 {
		c.Stop(i)
	}
	for i := range 3 {
		c.Restart(i)
	}
	expectFilled(t, c.Router, "c", 100)
	if m := c.Settle(); len(m.Nodes) != 3 {
		t.Errorf("the nodes are %+v", m.Nodes)
	}
}

func TestADirectoryWithDataDoesNotJoinAnotherCluster(t *testing.T) {
	t.Parallel()
	c, other := storetest.Start(t, 1), storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "c", Shards: 1})
	fill(t, c.Router, "c", 10)
	config := c.Config(0)
	c.Stop(0)
	config.Node.Join, config.Node.Token = other.Node(0).Address(), other.Token
	if _, err := daemon.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), "holds data of another cluster") {
		t.Errorf("starting gave %v", err)
	}
	c.Restart(0)
	expectFilled(t, c.Router, "c", 10)
}

func TestBadOrdersAreRefused(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "c", Shards: 1})
	for want, order := range map[string]proto.Order{
		"the collection exists: c":      {Create: &proto.Spec{Name: "c"}},
		"cannot name a collection":      {Create: &proto.Spec{Name: "a b"}},
		"2 replicas need as many nodes": {Create: &proto.Spec{Name: "d", Replicas: 2}},
		"-1 shards":                     {Create: &proto.Spec{Name: "d", Shards: -1}},
		"would pass its limit of 4096":  {Create: &proto.Spec{Name: "d", Shards: proto.MaxShards}},
		"partitioned by range":          {Create: &proto.Spec{Name: "d", Salt: 4}},
		"the last that could hold":      {Drain: 1},
		"has no node 9":                 {Drain: 9},
	} {
		if _, err := c.Router.Order(t.Context(), order); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnIdleClientFindsNodesAtNewAddresses(t *testing.T) {
	t.Parallel()
	c := storetest.Start(t, 1)
	create(t, c, proto.Spec{Name: "before", Shards: 1})
	c.Stop(0)
	c.Restart(0)
	create(t, c, proto.Spec{Name: "after", Shards: 1})
}
