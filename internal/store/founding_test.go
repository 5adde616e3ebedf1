package store_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/daemon"
	"github.com/brasa-engine/brasa/internal/rpc"
)

func TestNodesWithOneCommandFoundOneCluster(t *testing.T) {
	t.Parallel()
	var addresses []string
	var disks []vfs.FS
	for range 3 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		addresses, disks = append(addresses, l.Addr().String()), append(disks, vfs.NewMem())
		_ = l.Close()
	}
	token, dir := rpc.NewToken(), t.TempDir()
	// run starts the first n nodes together, stops them, and returns each one's cluster and ID.
	run := func(n int, patience time.Duration) (members []string, _ error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		nodes, errs := make([]*daemon.Daemon, n), make([]error, n)
		var wg sync.WaitGroup
		for i := range n {
			c := daemon.Config{Expect: 3, FS: disks[i]}
			c.Node.Listen, c.Node.Join, c.Node.Token, c.Node.Dir = addresses[i], strings.Join(addresses, ","), token, dir
			c.Store.Faults.Tick = 20 * time.Millisecond
			wg.Go(func() { nodes[i], errs[i] = daemon.Start(ctx, c) })
		}
		wg.Wait()
		for _, d := range nodes {
			if d != nil {
				defer d.Close()
				if id, m := d.Store().View(); m != nil {
					members = append(members, fmt.Sprint(m.Cluster, " ", id))
				}
			}
		}
		return members, errors.Join(errs...)
	}
	waits := func(n int) {
		t.Helper()
		if members, err := run(n, 700*time.Millisecond); len(members) > 0 || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("%d of 3 nodes, without data: %q, %v", n, members, err)
		}
	}

	waits(2)
	before, err := run(3, time.Minute)
	if err != nil || len(before) != 3 {
		t.Fatal(before, err)
	}
	cluster, _, _ := strings.Cut(before[0], " ")
	disks[0] = vfs.NewMem()
	waits(1)
	after, err := run(3, time.Minute)
	if want := []string{cluster + " 4", before[1], before[2]}; err != nil || fmt.Sprint(after) != fmt.Sprint(want) || strings.Count(fmt.Sprint(after), cluster) != 3 {
		t.Errorf("after the first lost its disk: %q, %v; want %q", after, err, want)
	}
}
