package resp

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A layout is the default collection as Redis Cluster's clients see it: each node is a master
// without replicas, and has the slots of the shards that it leads. Redis has no way to say that a
// node leads some slots and follows others.
type layout struct {
	self       proto.NodeID
	m          *proto.Map
	collection *proto.Collection
}

// survey gives the connection a layout, unless it has one.
func (c *conn) survey() error {
	if c.layout.m != nil {
		return nil
	}
	s := c.server
	self, m := s.View()
	if m == nil {
		if now := time.Since(s.started); now-time.Duration(s.refreshed.Load()) > 200*time.Millisecond {
			s.refreshed.Store(int64(now))
			_, _ = s.Router.Refresh(c.ctx) // the map at hand may do
		}
	}
	for m == nil || m.Named(proto.Default) == nil {
		_, err := s.Router.Collection(c.ctx, proto.Default)
		if err == nil {
			m, err = s.Router.Map(c.ctx)
		}
		if err != nil {
			return err
		}
	}
	collection := m.Named(proto.Default)
	if !collection.Hashed() {
		return refusal("ERR the collection default is not partitioned by hash, so it has no slots: use the proxy port")
	}
	c.layout = layout{self, m, collection}
	return nil
}

// owner returns the node that clients should ask for a shard's keys. Any node can answer them.
func (l *layout) owner(s *proto.Shard) *proto.Node {
	if n := l.m.Node(cmp.Or(s.Leader, s.Preferred())); n != nil && n.RESPCluster != "" {
		return n
	}
	return &l.m.Nodes[max(slices.IndexFunc(l.m.Nodes, func(n proto.Node) bool { return n.RESPCluster != "" && !n.Dead }), 0)]
}

// spans returns a node's slots.
func (l *layout) spans(node proto.NodeID) (spans []proto.Span) {
	for i := range l.collection.Shards {
		s := &l.collection.Shards[i]
		if l.owner(s).ID != node {
			continue
		}
		if n := len(spans); n > 0 && slices.Equal(spans[n-1].End, s.Start) {
			spans[n-1].End = s.End
		} else {
			spans = append(spans, s.Span)
		}
	}
	return spans
}

// route refuses a command whose keys are not in one slot of this node.
func (c *conn) route(cmd *command, args [][]byte) error {
	slot := proto.Slot(args[cmd.keys.first])
	for i := cmd.keys.first + cmd.keys.step; i <= cmd.keys.end(args); i += cmd.keys.step {
		if proto.Slot(args[i]) != slot {
			return errCrossSlot
		}
	}
	if err := c.survey(); err != nil {
		return err
	}
	l := &c.layout
	s := &l.collection.Shards[l.collection.Find(proto.Position{byte(slot >> 8), byte(slot)})]
	owner := l.owner(s)
	// A replica that knows no leader holds the command, as the router waits for one.
	if owner.ID == l.self || s.On(l.self) != 0 && (s.Leader == 0 || c.fromFollowers && cmd.traits&writes == 0) {
		return nil
	}
	host, port := endpoint(owner)
	return refusef("MOVED %d %s:%d", slot, host, port)
}

// endpoint returns where a node's cluster port is. Redis writes IPv6 hosts without brackets.
func endpoint(n *proto.Node) (host string, port int64) {
	host, digits, _ := net.SplitHostPort(n.RESPCluster)
	port, _ = strconv.ParseInt(digits, 10, 64)
	return host, port
}

// nodeName is a node's ID in Redis's form.
func nodeName(n *proto.Node) string {
	sum := sha256.Sum256([]byte(n.UID))
	return hex.EncodeToString(sum[:20])
}

// A master is a node with its slots.
type master struct {
	*proto.Node
	self  bool
	slots []proto.Span
}

// masters returns the nodes that clients can use, this one among them.
func (c *conn) masters() (masters []master) {
	l := &c.layout
	for i := range l.m.Nodes {
		n := &l.m.Nodes[i]
		if m := (master{n, n.ID == l.self, l.spans(n.ID)}); m.self || len(m.slots) > 0 || n.RESPCluster != "" && !n.Dead {
			masters = append(masters, m)
		}
	}
	if l.m.Node(l.self) == nil {
		address := c.outlet.LocalAddr().String()
		masters = append(masters, master{Node: &proto.Node{Contact: proto.Contact{UID: address, RESPCluster: address}}, self: true})
	}
	return masters
}

// describing makes a subcommand of CLUSTER. The proxy port refuses it as a lone Redis does, by
// which clients tell the two apart.
func describing(describe func(c *conn, masters []master)) func(*conn, [][]byte) error {
	return func(c *conn, _ [][]byte) error {
		if !c.cluster {
			return refusal("ERR This instance has cluster support disabled")
		}
		err := c.survey()
		if err == nil {
			describe(c, c.masters())
		}
		return err
	}
}

func clusterSlots(c *conn, masters []master) {
	type run struct {
		proto.Span
		node *proto.Node
	}
	var runs []run
	for _, m := range masters {
		for _, span := range m.slots {
			runs = append(runs, run{span, m.Node})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return slices.Compare(a.Start, b.Start) })
	w := &c.out
	w.array(len(runs))
	for _, r := range runs {
		host, port := endpoint(r.node)
		w.array(3)
		w.slots(r.Span)
		w.array(4)
		w.strings(host)
		w.int(port)
		w.strings(nodeName(r.node))
		w.pairs(0)
	}
}

// slots writes the first slot and the last.
func (w *writer) slots(span proto.Span) {
	w.int(int64(span.Start.Bucket()))
	w.int(int64(span.End.Bucket() - 1))
}

func clusterShards(c *conn, masters []master) {
	w := &c.out
	w.array(len(masters))
	for _, m := range masters {
		w.pairs(2)
		w.strings("slots")
		w.array(2 * len(m.slots))
		for _, span := range m.slots {
			w.slots(span)
		}
		host, port := endpoint(m.Node)
		w.strings("nodes")
		w.array(1)
		w.pairs(8)
		w.strings("id", nodeName(m.Node), "port")
		w.int(port)
		w.strings("tls-port")
		w.int(port)
		w.strings("ip", host, "endpoint", host, "role", "master", "replication-offset")
		w.int(0)
		w.strings("health", "online")
	}
}

func clusterNodes(c *conn, masters []master) {
	var text strings.Builder
	for _, m := range masters {
		flags := "master"
		if m.self {
			flags = "myself,master"
		}
		host, port := endpoint(m.Node)
		fmt.Fprintf(&text, "%s %s:%d@0 %s - 0 0 %d connected", nodeName(m.Node), host, port, flags, m.ID)
		for _, span := range m.slots {
			fmt.Fprintf(&text, " %d-%d", span.Start.Bucket(), span.End.Bucket()-1)
		}
		text.WriteByte('\n')
	}
	c.out.verbatim(text.String())
}

func clusterInfo(c *conn, masters []master) {
	size, leaderless := 0, 0
	for _, m := range masters {
		size += min(len(m.slots), 1)
	}
	for _, s := range c.layout.collection.Shards {
		if s.Leader == 0 {
			leaderless += s.End.Bucket() - s.Start.Bucket()
		}
	}
	// The state is always ok, as in a Redis Cluster that does not require full coverage.
	c.out.verbatim(fields(
		"cluster_state", "ok", "cluster_slots_assigned", proto.Slots, "cluster_slots_ok", proto.Slots-leaderless,
		"cluster_slots_pfail", leaderless, "cluster_slots_fail", 0, "cluster_known_nodes", len(masters), "cluster_size", size,
		"cluster_current_epoch", c.layout.m.Version, "cluster_my_epoch", c.layout.self))
}

func clusterMyID(c *conn, masters []master) {
	c.out.strings(nodeName(masters[slices.IndexFunc(masters, func(m master) bool { return m.self })].Node))
}

func clusterKeySlot(c *conn, args [][]byte) error {
	c.out.int(int64(proto.Slot(args[2])))
	return nil
}
