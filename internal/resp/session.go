package resp

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

// redisVersion is what clients are told, who choose their commands by it.
const redisVersion = "7.4.0"

func ping(_ *batch, args [][]byte) (step, error) {
	switch len(args) {
	case 1:
		return step{reply: func(w *writer, _ *step, _ []proto.Result) { w.status("PONG") }}, nil
	case 2:
		return step{reply: replyText, text: args[1]}, nil
	}
	return step{}, errArity("ping")
}

// acknowledge makes a command that changes the connection and cannot fail.
func acknowledge(change func(*conn)) func(*conn, [][]byte) error {
	return func(c *conn, _ [][]byte) error {
		change(c)
		c.out.ok()
		return nil
	}
}

func (c *conn) logIn(user, password []byte) error {
	access := c.server.Gate.Access(string(password))
	if access == rpc.NoAccess || string(user) != "default" {
		return refusal("WRONGPASS invalid username-password pair or user is disabled.")
	}
	if access == rpc.FullAccess && !c.private {
		c.server.Log.Warn("a Redis client sent the cluster's token in clear text", "client", c.outlet.RemoteAddr())
		return refusal("WRONGPASS without TLS only the data token is accepted; the cluster's token has now crossed the network in clear text")
	}
	c.untrusted, c.quit = 0, false
	c.server.trust(c, true)
	return nil
}

func auth(c *conn, args [][]byte) error {
	user := []byte("default")
	if len(args) > 3 {
		return errSyntax
	} else if len(args) == 3 {
		user = args[1]
	}
	err := c.logIn(user, args[len(args)-1])
	if err == nil {
		c.out.ok()
	}
	return err
}

func hello(c *conn, args [][]byte) error {
	version, name := int64(c.out.either(2, 3)), []byte(c.name)
	if len(args) > 1 {
		var ok bool
		if version, ok = parseInt(args[1]); !ok {
			return refusal("ERR Protocol version is not an integer or out of range")
		} else if version != 2 && version != 3 {
			return refusal("NOPROTO unsupported protocol version")
		}
	}
	var login [][]byte
	for rest := args[min(len(args), 2):]; len(rest) > 0; {
		switch {
		case is(rest[0], "auth") && len(rest) > 2:
			login, rest = rest[1:3], rest[3:]
		case is(rest[0], "setname") && len(rest) > 1:
			name, rest = rest[1], rest[2:]
		default:
			return refusef("ERR Syntax error in HELLO option '%.128s'", rest[0])
		}
	}
	err := checkLabel("Client names", name)
	if err == nil && login != nil {
		err = c.logIn(login[0], login[1])
	}
	if err != nil {
		return err
	} else if !c.in.trusted {
		return refusal("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH " +
			"<user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	w := &c.out
	c.name, w.resp3 = string(name), version == 3
	w.pairs(7)
	w.strings("server", "redis", "version", redisVersion, "proto")
	w.int(version)
	w.strings("id")
	w.int(c.id)
	w.strings("mode", c.mode(), "role", "master", "modules")
	w.array(0)
	return nil
}

func (c *conn) mode() string {
	if c.cluster {
		return "cluster"
	}
	return "standalone"
}

func reset(c *conn, _ [][]byte) error {
	c.session, c.out.resp3 = session{collection: proto.Default}, false
	if c.in.trusted {
		c.server.trust(c, false)
	}
	c.out.status("RESET")
	return nil
}

func collectionNamed(arg []byte) string {
	if string(arg) == "0" {
		return proto.Default
	}
	return string(arg)
}

func selectCollection(c *conn, args [][]byte) error {
	name := collectionNamed(args[1])
	if name != proto.Default {
		if c.cluster {
			return refusal("ERR SELECT is not allowed in cluster mode")
		}
		if err := proto.CheckName(name); err != nil {
			return err
		}
		if _, err := c.server.Router.Collection(c.ctx, name); err != nil {
			return err
		}
	}
	c.collection = name
	c.out.ok()
	return nil
}

func checkLabel(what string, label []byte) error {
	if len(label) > 1024 || slices.ContainsFunc(label, func(b byte) bool { return b < '!' || b > '~' }) {
		return refusef("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}

func (c *conn) label(field *string, what string, label []byte) error {
	err := checkLabel(what, label)
	if err == nil {
		*field = string(label)
		c.out.ok()
	}
	return err
}

func clientSetName(c *conn, args [][]byte) error { return c.label(&c.name, "Client names", args[2]) }

func clientSetInfo(c *conn, args [][]byte) error {
	for i, attribute := range []string{"lib-name", "lib-ver"} {
		if is(args[2], attribute) {
			return c.label(&c.library[i], string(args[2]), args[3])
		}
	}
	return refusef("ERR Unrecognized option '%.128s'", args[2])
}

func clientGetName(c *conn, _ [][]byte) error {
	if c.name == "" {
		c.out.null()
	} else {
		c.out.strings(c.name)
	}
	return nil
}

func clientID(c *conn, _ [][]byte) error {
	c.out.int(c.id)
	return nil
}

func clientInfo(c *conn, _ [][]byte) error {
	c.out.verbatim(fmt.Sprintf("id=%d addr=%s laddr=%s name=%s user=default resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.outlet.RemoteAddr(), c.outlet.LocalAddr(), c.name, c.out.either(2, 3), c.library[0], c.library[1]))
	return nil
}

func clock(c *conn, _ [][]byte) error {
	now := time.Now()
	c.out.array(2)
	c.out.strings(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return nil
}

// fields formats names and values in turn, as INFO does.
func fields(list ...any) string {
	return fmt.Sprintf(strings.Repeat("%s:%v\r\n", len(list)/2), list...)
}

func info(c *conn, args [][]byte) error {
	s := c.server
	s.mu.Lock()
	clients, accepted := len(s.conns), s.accepted
	s.mu.Unlock()
	var parts []string
	for _, section := range [][2]string{
		{"Server", fields("redis_version", redisVersion, "server_name", "brasa", "redis_mode", c.mode(),
			"process_id", os.Getpid(), "uptime_in_seconds", int(time.Since(s.started).Seconds()))},
		{"Clients", fields("connected_clients", clients, "maxclients", s.limits.connections)},
		{"Persistence", fields("loading", 0, "aof_enabled", 1)},
		{"Stats", fields("total_connections_received", accepted)},
		{"Replication", fields("role", "master", "connected_slaves", 0)},
		{"Cluster", fields("cluster_enabled", proto.Flag(c.cluster))},
	} {
		if len(args) == 1 || slices.ContainsFunc(args[1:], func(arg []byte) bool {
			return is(arg, strings.ToLower(section[0])) || is(arg, "all") || is(arg, "default") || is(arg, "everything")
		}) {
			parts = append(parts, "# "+section[0]+"\r\n"+section[1])
		}
	}
	c.out.verbatim(strings.Join(parts, "\r\n"))
	return nil
}

// configGet gives the settings with which Redis would behave as the store does.
func configGet(c *conn, args [][]byte) error {
	var found []string
	for _, setting := range [][2]string{
		{"appendfsync", "always"}, {"appendonly", "yes"}, {"cluster-require-full-coverage", "no"}, {"databases", "1"},
		{"maxclients", strconv.Itoa(c.server.limits.connections)}, {"maxmemory", "0"}, {"maxmemory-policy", "noeviction"},
		{"proto-max-bulk-len", strconv.Itoa(proto.MaxValue)}, {"save", ""}, {"timeout", "0"},
	} {
		if slices.ContainsFunc(args[2:], func(pattern []byte) bool { return match(bytes.ToLower(pattern), []byte(setting[0])) }) {
			found = append(found, setting[:]...)
		}
	}
	c.out.pairs(len(found) / 2)
	c.out.strings(found...)
	return nil
}
