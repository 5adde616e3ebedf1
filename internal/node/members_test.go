//go:build unix

package node

import (
	"context"
	"errors"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// watch returns a function that waits until the watched members have these addresses.
func watch(t *testing.T, address string) func(want ...string) []rpc.Member {
	var latest atomic.Pointer[[]rpc.Member]
	latest.Store(new([]rpc.Member))
	c := newClient(t)
	var wg sync.WaitGroup
	wg.Go(func() { c.Watch(t.Context(), address, func(m []rpc.Member) { latest.Store(&m) }) })
	t.Cleanup(wg.Wait)
	return func(want ...string) (members []rpc.Member) {
		t.Helper()
		eventually(t, "members "+strings.Join(want, " "), func() bool {
			members = *latest.Load()
			return len(members) == len(want) && !slices.ContainsFunc(members, func(m rpc.Member) bool { return !slices.Contains(want, m.Address) })
		})
		return members
	}
}

func TestMembersComeAndGo(t *testing.T) {
	t.Parallel()
	a := startNode(t, Config{Timeout: short})
	b := startNode(t, Config{Join: a.Address(), Linger: time.Hour})
	await := watch(t, b.Address())
	process, c := spawnNode(t, Config{Join: b.Address()})
	for _, address := range []string{a.Address(), b.Address(), c} {
		if members, err := newClient(t).Members(t.Context(), address); err != nil || len(members) != 3 || members[0] != a.member() {
			t.Fatalf("%s lists %v, %v", address, members, err)
		}
	}
	await(a.Address(), b.Address(), c)
	must(t, process.Process.Signal(syscall.SIGSTOP))
	await(a.Address(), b.Address())
	must(t, process.Process.Signal(syscall.SIGCONT))
	await(a.Address(), b.Address(), c)
	kill(process)
	await(a.Address(), b.Address())

	p := attach(t, b.Address(), "p")
	drained := make(chan error)
	go func() { drained <- b.Drain(t.Context()) }()
	eventually(t, "a draining member", func() bool { return await(a.Address(), b.Address())[1].Draining })
	p.Close()
	must(t, <-drained)
	await(a.Address())
}

func TestCoordinatorRestarts(t *testing.T) {
	t.Parallel()
	first, address := spawnNode(t, Config{})
	worker := startNode(t, Config{Join: address})
	await := watch(t, address)
	old := await(address, worker.Address())[0]
	p := attach(t, worker.Address(), "p")
	kill(first)
	p.sync()
	if members, err := newClient(t).Members(t.Context(), worker.Address()); err != nil || len(members) != 2 {
		t.Errorf("without a coordinator: %v, %v", members, err)
	}
	startNode(t, Config{Listen: address})
	eventually(t, "the new coordinator", func() bool { return await(address, worker.Address())[0].ID != old.ID })
	p.sync()
}

func TestTokenIsKeptPublishedAndFoundInAnyOrder(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CONFIG_HOME", rpc.TokenVariable, rpc.TokenFileVariable} {
		t.Setenv(name, "")
	}
	c := Config{Dir: t.TempDir(), Publish: true}
	first, err := Start(c)
	must(t, err)
	must(t, first.Close())
	if info, err := os.Stat(TokenFile(c.Dir)); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}
	if _, err := rpc.FindToken(first.Address()); !errors.Is(err, rpc.ErrNoToken) {
		t.Fatalf("after Close: %v", err)
	}

	joined := make(chan error)
	go func() {
		n, err := Start(Config{Join: first.Address(), Dir: c.Dir})
		if err == nil {
			err = n.Close()
		}
		joined <- err
	}()
	time.Sleep(2 * rpc.RetryInterval)
	c.Listen = first.Address()
	second, err := Start(c)
	must(t, err)
	defer second.Close()
	must(t, <-joined)
	_, port, _ := net.SplitHostPort(second.Address())
	if token, err := rpc.FindToken("localhost:" + port); err != nil || token != first.Token() {
		t.Errorf("found another token, %v", err)
	}

	private := startNode(t, Config{})
	if _, err := Start(Config{Join: private.Address(), Dir: c.Dir}); !errors.Is(err, rpc.ErrNoToken) {
		t.Errorf("joining without a token: %v", err)
	}
}

func TestJoinFails(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	c := Config{Join: n.Address(), Token: "another", Dir: t.TempDir()}
	if _, err := Start(c); !errors.Is(err, rpc.ErrToken) {
		t.Errorf("with a wrong token: %v", err)
	}
	c.Token, c.Advertise = testToken, n.Address()
	if _, err := Start(c); !errors.Is(err, rpc.ErrRefused) {
		t.Errorf("with the coordinator's address: %v", err)
	}
	must(t, n.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := StartContext(ctx, c); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("without a coordinator: %v", err)
	}
	if left := glob(c.Dir, "*"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	wrong, err := rpc.NewClient(testToken + "?")
	must(t, err)
	defer wrong.Close()
	bare := dialBare(t, n.Address())
	methods := n.server.Methods()
	if len(methods) == 0 {
		t.Fatal("no routes")
	}
	for _, method := range append(methods, "/brasa.Node/Unknown") {
		s, err := wrong.Open(t.Context(), n.Address(), rpc.Route(path.Base(method)), nil)
		must(t, err)
		if _, err := s.Recv(); !errors.Is(err, rpc.ErrToken) {
			t.Errorf("%s with a wrong token: %v", method, err)
		}
		s.Close()
		raw, err := bare.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
		must(t, err)
		if err := raw.RecvMsg(nil); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s without a token: %v", method, err)
		}
	}
}

func dialBare(t *testing.T, address string) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestOnlyMembersAreRelayedTo(t *testing.T) {
	t.Parallel()
	a, stranger := startNode(t, Config{}), startNode(t, Config{})
	b := startNode(t, Config{Join: a.Address()})
	if _, err := rpc.Ask[bool](t.Context(), newClient(t), a.Address(), rpc.RouteRelay, b.Address()); err != nil {
		t.Errorf("to a member: %v", err)
	}
	_, err := rpc.Ask[bool](t.Context(), newClient(t), a.Address(), rpc.RouteRelay, stranger.Address())
	if err == nil || !strings.Contains(err.Error(), "not a member") {
		t.Errorf("to another node: %v", err)
	}
}

func TestJoinTriesEveryAddress(t *testing.T) {
	t.Parallel()
	a, gone := startNode(t, Config{}), startNode(t, Config{})
	must(t, gone.Close())
	// One of the addresses is the node's own, and one is nobody's.
	silent := startNode(t, Config{})
	must(t, silent.Close())
	b := startNode(t, Config{Listen: gone.Address(), Join: gone.Address() + "," + silent.Address() + "," + a.Address()})
	watch(t, a.Address())(a.Address(), b.Address())
}
