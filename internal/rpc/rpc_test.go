package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tap is a loopback listener that records what it reads. With foreign, its
// connections seem to come from another machine.
type tap struct {
	net.Listener
	foreign bool

	mu   sync.Mutex
	seen []byte
}

type tapped struct {
	net.Conn
	tap *tap
}

func (l *tap) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return tapped{conn, l}, err
}

func (l *tap) sawClearText() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.seen, []byte("PRI * HTTP/2.0"))
}

func (c tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.tap.seen = append(c.tap.seen, p[:n]...)
	return n, err
}

func (c tapped) RemoteAddr() net.Addr {
	if c.tap.foreign {
		return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}
	}
	return c.Conn.RemoteAddr()
}

func serve(t *testing.T, foreign bool) (l *tap, address string, s *Server) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l = &tap{Listener: listener, foreign: foreign}
	s, err = Serve(l, "token", DefaultTimeout, map[Route]Handler{
		RouteMembers: func(s *Stream) error { return s.Put([]Member{{ID: "one"}}) },
		RouteAttach: func(s *Stream) error {
			_, err := ReceiveBinary(s, func(_ Digest, download func(io.Writer) error) (string, error) {
				return "", download(io.Discard)
			})
			return err
		},
	})
	must(t, err)
	t.Cleanup(s.Close)
	return l, l.Addr().String(), s
}

func newClient(t *testing.T, token string, tls bool) *Client {
	c, err := NewClient(token)
	must(t, err)
	c.keys.trustLoopback = !tls
	t.Cleanup(c.Close)
	return c
}

func TestOtherMachinesNeedTLSAndThePin(t *testing.T) {
	l, address, _ := serve(t, true)
	if members, err := newClient(t, "token", true).Members(t.Context(), address); err != nil || members[0].ID != "one" {
		t.Errorf("over TLS: %v, %v", members, err)
	}
	if _, err := newClient(t, "other", true).Members(t.Context(), address); !errors.Is(err, errUnpinned) {
		t.Errorf("with another pin: %v", err)
	}
	if l.sawClearText() {
		t.Error("a client went without TLS")
	}
	if _, err := newClient(t, "token", false).Members(t.Context(), address); !errors.Is(err, ErrUnreachable) {
		t.Errorf("in clear: %v", err)
	}
}

func TestClientStartsTLSBeyondLoopback(t *testing.T) {
	keys, err := newKeys("token")
	must(t, err)
	near, far := net.Pipe()
	first := make([]byte, 1)
	go func() {
		_, _ = far.Read(first)
		_ = far.Close()
	}()
	_, _, err = transport{keys}.ClientHandshake(t.Context(), "localhost:1", tapped{near, &tap{foreign: true}})
	if err == nil || first[0] != tlsHandshake {
		t.Errorf("sent %x, %v", first, err)
	}
}

func TestVersionIsChecked(t *testing.T) {
	_, address, _ := serve(t, false)
	c := newClient(t, "token", false)
	conn, err := c.acquire(address)
	must(t, err)
	ctx := metadata.AppendToOutgoingContext(t.Context(), credentialKey, c.keys.credential, versionKey, "0")
	raw, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+service+"/Members")
	must(t, err)
	if err := fromStatus(raw.RecvMsg(nil)); !errors.Is(err, ErrVersion) || !strings.Contains(err.Error(), `caller "0"`) {
		t.Error(err)
	}
	t.Setenv(ExecutorVariable, "0")
	if _, _, err := OpenLink(); !errors.Is(err, ErrVersion) || IsExecutor() {
		t.Error(err)
	}
}

func TestUnaryCallsAreGuardedToo(t *testing.T) {
	_, _, s := serve(t, false)
	_, err := s.guardUnary(t.Context(), nil, nil, func(context.Context, any) (any, error) { return nil, nil })
	if !errors.Is(fromStatus(err), ErrToken) {
		t.Error(err)
	}
}

func TestAbsentAndSilentNodes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	c := newClient(t, "token", false)
	c.SetTimeout(50 * time.Millisecond)
	if _, err := c.Members(t.Context(), address); !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "silent") {
		t.Errorf("a listener that never answers: %v", err)
	}
	must(t, listener.Close())
	c.SetTimeout(DefaultTimeout)
	if _, err := c.Members(t.Context(), address); !errors.Is(err, ErrUnreachable) || !strings.HasPrefix(err.Error(), "node "+address+": cannot connect") {
		t.Errorf("no listener: %v", err)
	}
	if len(c.open) != 0 {
		t.Errorf("%d failed connections are kept", len(c.open))
	}
}

func TestBinaryMustMatchItsHash(t *testing.T) {
	_, address, _ := serve(t, false)
	// The handler reads no request, so this one stands for the caller's process.
	s, err := newClient(t, "token", false).Open(t.Context(), address, RouteAttach, "")
	must(t, err)
	defer s.Close()
	must(t, s.Put(Digest{SHA256: "00", Size: 3}))
	_, _ = s.ReadFrom(strings.NewReader("abc"))
	for err = s.Send(); err == nil; {
		_, err = s.Recv()
	}
	if !errors.Is(err, ErrRefused) {
		t.Error(err)
	}
}

func TestMalformedFrames(t *testing.T) {
	var buf bytes.Buffer
	must(t, NewLink(nil, &buf).Send(Frame{Kind: Message, Data: []byte("data")}))
	good := buf.Bytes()
	bad := [][]byte{append([]byte{0}, good[1:]...), good[:5], good[:frameHeaderSize], good[:len(good)-1]}
	for _, i := range []int{15, 16} { // sizes that no machine could allocate
		huge := bytes.Clone(good)
		huge[i] = 0xff
		bad = append(bad, huge)
	}
	for _, data := range bad {
		if _, err := readFrame(bytes.NewReader(data)); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%x: %v", data, err)
		}
	}
}

func TestFindToken(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no node publishes a token here")
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv(TokenVariable, "")
	t.Setenv(TokenFileVariable, "")
	const address = "[::1]:7"
	expect := func(want string) {
		t.Helper()
		got, err := FindToken(address)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("set BRASA_TOKEN")
	killed, _ := tokenPath("localhost:8")
	must(t, errors.Join(WriteSecret(killed, "stale"), os.Chtimes(killed, time.Time{}, time.Unix(1, 0))))
	withdraw, err := PublishToken(address, "published")
	must(t, err)
	defer withdraw()
	if _, err := os.Stat(killed); err == nil {
		t.Error("an old file of a killed node was kept")
	}
	must(t, WriteSecret(killed, "stale"))
	path, _ := tokenPath(address)
	expect("published")
	if got := LatestAddress(); got != address {
		t.Errorf("the latest address is %q", got)
	}
	must(t, os.Chmod(path, 0o644))
	expect("chmod 600")
	t.Setenv(TokenFileVariable, path)
	expect("published")
	t.Setenv(TokenVariable, "given\n")
	expect("given")
}
