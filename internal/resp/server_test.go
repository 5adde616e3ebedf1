package resp_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/resp"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

func TestPasswords(t *testing.T) {
	b := start(t, 1)
	c := b.stranger(0)
	c.want("-NOAUTH", "get", "k")
	c.want("-NOAUTH", "hello", "3")
	c.want("-WRONGPASS", "auth", "guess")
	c.want("-WRONGPASS", "auth", "root", b.Token)
	c.want("-NOAUTH", "multi")
	c.want("%7", "hello", "3", "auth", "default", b.gate.DataToken(), "setname", "me")
	c.want("_\r\n", "get", "k")
	c.want("+RESET", "reset")
	c.want("-NOAUTH", "get", "k")
	// The limits rise within one pipeline.
	c.send([]string{"auth", b.Token}, []string{"set", "k", strings.Repeat("v", 20_000)}, []string{"client", "getname"}, []string{"quit"})
	if got := c.rest(); got != "+OK\r\n+OK\r\n$-1\r\n+OK\r\n" {
		t.Errorf("got %q", got)
	}

	c = b.stranger(0)
	c.send(slices.Repeat([][]string{{"auth", "guess"}}, 1000)...)
	if n := strings.Count(c.rest(), "WRONGPASS"); n != resp.StrangerCommands+1 {
		t.Errorf("%d guesses were answered", n)
	}
}

func TestADataTokenCannotRunPrograms(t *testing.T) {
	b := start(t, 1)
	b.stranger(0).want("+OK", "auth", b.gate.DataToken())
	client, err := rpc.NewClient(b.gate.DataToken())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, route := range []rpc.Route{rpc.RouteAttach, rpc.RouteRun, rpc.RouteJoin} {
		if _, err := rpc.Ask[bool](t.Context(), client, b.Node(0).Address(), route, nil); !errors.Is(err, rpc.ErrToken) {
			t.Errorf("%s gave %v", route, err)
		}
	}
}

func TestAShardThatIsDown(t *testing.T) {
	b := start(t, 1)
	b.proxy(0).want("+OK", "set", "k", "v")
	config, l := b.config(), listen(t)
	config.Router = b.NewRouter(50 * time.Millisecond)
	if _, err := config.Router.Map(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.Stop(0)
	defer resp.Serve(l, listen(t), config).Close()
	c := b.dial(l.Addr().String())
	c.want("+OK", "auth", b.Token)
	c.want("-UNAVAILABLE", "incr", "n")
	c.want("-UNAVAILABLE", "scan", "0")
	c.want("-UNAVAILABLE", "rename", "{k}", "k")
	c.want("+PONG", "ping")
}

// afar makes the connections of a listener seem to come from another machine.
type afar struct{ net.Listener }

type afarConn struct{ *net.TCPConn }

func (l afar) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	socket, _ := conn.(*net.TCPConn)
	return afarConn{socket}, err
}

func (afarConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestBeyondLoopback(t *testing.T) {
	b := start(t, 1)
	for _, allowClear := range []bool{false, true} {
		config, l := b.config(), afar{listen(t)}
		config.AllowClear = allowClear
		t.Cleanup(resp.Serve(l, listen(t), config).Close)

		c := b.dial(l.Addr().String())
		if allowClear {
			c.want("-WRONGPASS without TLS only the data token", "auth", b.Token)
			c.want("+OK", "auth", b.gate.DataToken())
		} else if c.send([]string{"auth", b.gate.DataToken()}, []string{"ping"}); c.rest() != "-"+string(resp.ErrNeedsTLS)+"\r\n" {
			t.Error("clear text was not refused")
		}

		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(b.gate.Certificate())
		c = newClient(t, tls.Client(b.dial(l.Addr().String()).socket, &tls.Config{RootCAs: roots, ServerName: rpc.ServerName}))
		c.want("+OK", "auth", b.Token)
		c.want("+OK", "set", "k", "v")
	}
}

func TestStrangersAreBounded(t *testing.T) {
	b := start(t, 1)
	_, port := b.limited(resp.Limits{Connections: 2})
	stranger, first := b.dial(port), b.dial(port)
	stranger.want("-NOAUTH", "ping")
	first.want("+OK", "auth", b.Token)
	b.dial(port).want("+OK", "auth", b.Token)
	if got := stranger.rest(); got != "" {
		t.Errorf("the stranger got %q", got)
	}
	if got := b.dial(port).rest(); got != "-ERR max number of clients reached\r\n" {
		t.Errorf("one too many got %q", got)
	}

	_, port = b.limited(resp.Limits{Auth: 500 * time.Millisecond})
	member := b.dial(port)
	member.want("+OK", "auth", b.Token)
	b.dial(port).rest()
	member.want("+PONG", "ping")
}

func TestLimitsRefuseOneCommand(t *testing.T) {
	c := start(t, 1).proxy(0)
	value := strings.Repeat("v", proto.MaxValue)
	c.send([]string{"set", "a", "1"}, []string{"mset", "a", "2", strings.Repeat("k", proto.MaxKey+1), "v"}, []string{"set", "a", value + "v"}, []string{"get", "a"})
	for _, want := range []string{"+OK", "over the limit of 8 KiB", "over the limit of 4 MiB", "$1\r\n1"} {
		if got := c.reply(); !strings.Contains(got, want) {
			t.Errorf("got %.100q, want %q", got, want)
		}
	}
	c.want("+OK", "set", "big", value)
	c.want("-ERR string exceeds", "append", "big", "v")
	c.want("-ERR string exceeds", "setrange", "a", "9223372036854775807", "v")
	c.want("-ERR too large", append([]string{"mget"}, slices.Repeat([]string{"big"}, 129)...)...)
	c.want("*1000\r\n$1\r\n1\r\n", append([]string{"mget"}, slices.Repeat([]string{"a"}, 1000)...)...)
	c.want("$4194304\r\nvvv", "get", "big")
}

func TestAClientMaySendAllBeforeItReads(t *testing.T) {
	b := start(t, 1)
	s, port := b.limited(resp.Limits{})
	c, n := b.dial(port), 1_000_000
	c.want("+OK", "auth", b.Token)
	if testing.Short() {
		n /= 10
	}
	var commands, want strings.Builder
	for i := range n {
		if i%100 == 0 {
			commands.WriteString(resp.Encode("incr", "n"))
			fmt.Fprintf(&want, ":%d\r\n", i/100+1)
		} else {
			commands.WriteString("echo " + strconv.Itoa(1e15+i) + "\r\n")
			want.WriteString("$16\r\n" + strconv.Itoa(1e15+i) + "\r\n")
		}
	}
	c.write(commands.String())
	if _ = c.socket.(*net.TCPConn).CloseWrite(); c.rest() != want.String() {
		t.Error("wrong replies")
	}
	if s.Close(); s.Backlog() != 0 {
		t.Error("the backlog is still counted")
	}
}

func TestAFullBacklogWaitsForAReaderAndDropsOthers(t *testing.T) {
	b := start(t, 1)
	b.proxy(0).want("+OK", "set", "k", strings.Repeat("v", 1<<20))
	gets := append([][]string{{"auth", b.Token}}, slices.Repeat([][]string{{"get", "k"}}, 40)...)
	l := resp.Limits{Backlog: 1 << 20}
	_, port := b.limited(l)
	c := b.dial(port)
	if c.send(append(gets, []string{"quit"})...); len(c.rest()) < 40<<20 {
		t.Error("a reader lost replies")
	}

	l.Stall = 50 * time.Millisecond
	s, port := b.limited(l)
	c = b.dial(port)
	c.send(gets...)
	for c.reply(); s.Connections() > 0; time.Sleep(time.Millisecond) {
		if held := s.Backlog(); held > l.Backlog+2*resp.ChunkSize {
			t.Fatalf("the node holds %d bytes", held)
		}
	}
	if n, _ := io.Copy(io.Discard, c.in); n >= 40<<20 {
		t.Error("the client was not dropped")
	}
}

func TestCloseAnswersWhatItCarriesOut(t *testing.T) {
	b := start(t, 1)
	s, port := b.limited(resp.Limits{})
	c := b.dial(port)
	c.want("+OK", "auth", b.Token)
	c.send(slices.Repeat([][]string{{"incr", "n"}}, 2000)...)
	c.reply()
	s.Close()
	answered := strconv.Itoa(1 + strings.Count(c.rest(), ":"))
	b.proxy(0).want(fmt.Sprintf("$%d\r\n%s\r\n", len(answered), answered), "get", "n")
}

func TestKeysThatChangeTogether(t *testing.T) {
	b := start(t, 1)
	c := b.proxy(0)
	c.want("+OK", "set", "a", "1")
	c.want("-ERR the keys are in more than one shard", "rename", "a", "b")
	c.want("-ERR the keys are in more than one shard", "msetnx", "b", "1", "c", "1")
	for _, last := range [][]string{{"incr", "b"}, {"keys", "*"}, {"set", "a", "1", "ifne", "2"}, {"watch", "a"}, {"get", strings.Repeat("a", 9000)}} {
		c.want("+OK", "multi")
		c.want("+QUEUED", "incr", "a")
		c.do(last...)
		c.want("-EXECABORT", "exec")
	}
	c.want("*3\r\n$1\r\n1\r\n$-1\r\n$-1\r\n", "mget", "a", "b", "c")

	// A counter that is renamed away again and again loses no increment.
	var wg sync.WaitGroup
	counter := b.proxy(0)
	wg.Go(func() {
		for range 100 {
			counter.want(":", "incr", "{n}")
		}
		counter.want("+OK", "set", "done", "")
	})
	total := 0
	for done := false; !done; {
		if done = c.do("exists", "done") == ":1\r\n"; c.do("rename", "{n}", "{n}taken") == "+OK\r\n" {
			n, _ := strconv.Atoi(strings.Fields(c.do("getdel", "{n}taken"))[1])
			total += n
		}
	}
	if wg.Wait(); total != 100 {
		t.Errorf("counted %d", total)
	}
}

func TestSelect(t *testing.T) {
	b := start(t, 1)
	if _, err := b.Router.Create(t.Context(), proto.Spec{Name: "users", Ranged: true}); err != nil {
		t.Fatal(err)
	}
	c := b.proxy(0)
	c.want("-ERR no such collection", "select", "1")
	c.send([]string{"set", "k", "default"}, []string{"select", "users"}, []string{"set", "k", "users"}, []string{"quit"})
	c.rest()
	results := make([]proto.Result, 2)
	ops := []proto.Op{{Verb: proto.Get, Key: []byte("k")}, {Verb: proto.Put, Key: []byte("from Go"), Value: []byte("v")}}
	if err := b.Router.Do(t.Context(), "users", 0, ops, results); err != nil || string(results[0].Value) != "users" {
		t.Errorf("got %q, %v", results[0].Value, err)
	}
	c = b.proxy(0)
	c.want("+OK", "select", "users")
	c.want("*1\r\n$7\r\nfrom Go\r\n", "keys", "f*")
	c.want("-ERR FLUSHALL is refused", "flushall")
	c.want("+OK", "flushdb")
	c.want("$-1", "randomkey")
	c.want("+OK", "select", "0")
	c.want("$1\r\nk", "randomkey")
	c.want("$7\r\ndefault", "get", "k")
}

func TestScanAcrossNodesAndSplits(t *testing.T) {
	b := start(t, 3)
	nodes := []*client{b.proxy(0), b.proxy(1), b.proxy(2)}
	for _, spec := range []proto.Spec{{Name: "hashed", Shards: 2}, {Name: "ranged", Ranged: true}, {Name: "salted", Ranged: true, Salt: 3}} {
		collection, err := b.Router.Create(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		unseen, load := map[string]bool{}, []string{"mset"}
		for i := range 600 {
			key := []string{"{one-slot}", "key"}[i%2] + strconv.Itoa(i)
			unseen[key], load = true, append(load, key, "")
		}
		for _, c := range nodes {
			c.want("+OK", "select", spec.Name)
		}
		nodes[0].want("+OK", load...)
		nodes[1].want(":600", "dbsize")
		deleted := false
		for call, at := 0, "0"; call == 0 || at != "0"; call++ {
			// Two calls go to each node in turn, so that only one finds its cursor remembered.
			words := strings.Fields(nodes[call/2%3].do("scan", at, "count", "40"))
			if at = words[2]; len(words) > 4+2*40 || call > 100 {
				t.Fatalf("%s: call %d has %d words", spec.Name, call, len(words))
			}
			for i := 5; i < len(words); i += 2 {
				if !unseen[words[i]] && !deleted {
					t.Fatalf("%s: %s came twice", spec.Name, words[i])
				}
				delete(unseen, words[i])
			}
			switch last := words[len(words)-1]; call {
			case 2:
				split := collection.Position([]byte("key301"))
				if collection.Hashed() {
					split = proto.At(12000, nil)
				}
				b.split(collection, split)
			case 9, 11:
				deleted = true
				nodes[0].want(":1", "del", last)
			}
		}
		if len(unseen) > 0 {
			t.Errorf("%s: %d keys never came", spec.Name, len(unseen))
		}
	}
}
