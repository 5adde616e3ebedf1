package resp

import (
	"fmt"
	"strings"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// A command is an entry of the table. It has plan, run or both, or else only subcommands.
type command struct {
	name   string // "client|id" for a subcommand
	arity  int    // with the name; -n is at least n
	traits traits
	keys   keyRange
	tips   string // that tell cluster clients where to send it
	// plan adds the command to a batch. Only such commands can be in a transaction.
	plan planner
	// run carries it out once the batch is settled. It writes the reply or returns an error.
	run  func(c *conn, args [][]byte) error
	subs []*command
}

type traits uint8

const (
	reads traits = 1 << iota
	writes
	noAuth
	unqueued // it takes effect at once inside a transaction
)

// A keyRange says which arguments are keys. A last of -1 is the last argument.
type keyRange struct{ first, last, step int }

var (
	oneKey   = keyRange{1, 1, 1}
	twoKeys  = keyRange{1, 2, 1}
	allKeys  = keyRange{1, -1, 1}
	keyPairs = keyRange{1, -1, 2}
)

func (k keyRange) end(args [][]byte) int {
	if k.last < 0 {
		return len(args) - 1
	}
	return k.last
}

const (
	bySlot     = "request_policy:multi_shard"
	everyShard = "request_policy:all_shards"
	summed     = " response_policy:agg_sum"
	allOK      = " response_policy:all_succeeded"
)

var (
	table  []*command
	byName = map[string]*command{}
)

// COMMAND is in the table and reads it, so it cannot be the variable's initializer.
func init() {
	stat, remove := proto.Op{Verb: proto.Stat}, proto.Op{Verb: proto.Delete}
	table = []*command{
		{name: "get", arity: 2, traits: reads, keys: oneKey, plan: eachKey(proto.Op{Verb: proto.Get}, replyValue)},
		{name: "set", arity: -3, traits: writes, keys: oneKey, plan: set, run: setUnless},
		{name: "setnx", arity: 3, traits: writes, keys: oneKey, plan: setNX},
		{name: "setex", arity: 4, traits: writes, keys: oneKey, plan: setFor("setex", seconds)},
		{name: "psetex", arity: 4, traits: writes, keys: oneKey, plan: setFor("psetex", millis)},
		{name: "getset", arity: 3, traits: writes, keys: oneKey, plan: withValue(proto.Put, proto.ReturnOld, replyValue)},
		{name: "getdel", arity: 2, traits: writes, keys: oneKey, plan: eachKey(proto.Op{Verb: proto.Delete, Flags: proto.ReturnOld}, replyValue)},
		{name: "getex", arity: -2, traits: writes, keys: oneKey, plan: getEx},
		{name: "mget", arity: -2, traits: reads, keys: allKeys, tips: bySlot, plan: mget, run: mgetMany},
		{name: "mset", arity: -3, traits: writes, keys: keyPairs, tips: bySlot + allOK, plan: mset},
		{name: "msetnx", arity: -3, traits: writes, keys: keyPairs, run: msetNX},
		{name: "append", arity: 3, traits: writes, keys: oneKey, plan: withValue(proto.Append, 0, replyN)},
		{name: "strlen", arity: 2, traits: reads, keys: oneKey, plan: eachKey(stat, replyN)},
		{name: "getrange", arity: 4, traits: reads, keys: oneKey, plan: getRange},
		{name: "substr", arity: 4, traits: reads, keys: oneKey, plan: getRange},
		{name: "setrange", arity: 4, traits: writes, keys: oneKey, plan: setRange},
		{name: "incr", arity: 2, traits: writes, keys: oneKey, plan: eachKey(proto.Op{Verb: proto.Add, N: 1}, replyN)},
		{name: "decr", arity: 2, traits: writes, keys: oneKey, plan: eachKey(proto.Op{Verb: proto.Add, N: -1}, replyN)},
		{name: "incrby", arity: 3, traits: writes, keys: oneKey, plan: addBy(1)},
		{name: "decrby", arity: 3, traits: writes, keys: oneKey, plan: addBy(-1)},
		{name: "incrbyfloat", arity: 3, traits: writes, keys: oneKey, plan: withValue(proto.AddFloat, 0, replySum)},

		{name: "del", arity: -2, traits: writes, keys: allKeys, tips: bySlot + summed, plan: eachKey(remove, replyFound)},
		{name: "unlink", arity: -2, traits: writes, keys: allKeys, tips: bySlot + summed, plan: eachKey(remove, replyFound)},
		{name: "delex", arity: -2, traits: writes, keys: oneKey, plan: delEx, run: delUnless},
		{name: "exists", arity: -2, traits: reads, keys: allKeys, tips: bySlot + summed, plan: eachKey(stat, replyFound)},
		{name: "touch", arity: -2, traits: reads, keys: allKeys, tips: bySlot + summed, plan: eachKey(stat, replyFound)},
		{name: "type", arity: 2, traits: reads, keys: oneKey, plan: eachKey(stat, replyType)},
		{name: "rename", arity: 3, traits: writes, keys: twoKeys, run: rename(proto.Always)},
		{name: "renamenx", arity: 3, traits: writes, keys: twoKeys, run: rename(proto.IfAbsent)},
		{name: "copy", arity: -3, traits: writes, keys: twoKeys, run: copyKey},

		expireCommand("expire", seconds),
		expireCommand("pexpire", millis),
		expireCommand("expireat", unixSeconds),
		expireCommand("pexpireat", unixMillis),
		{name: "ttl", arity: 2, traits: reads, keys: oneKey, plan: timeToLive(seconds)},
		{name: "pttl", arity: 2, traits: reads, keys: oneKey, plan: timeToLive(millis)},
		{name: "expiretime", arity: 2, traits: reads, keys: oneKey, plan: timeToLive(unixSeconds)},
		{name: "pexpiretime", arity: 2, traits: reads, keys: oneKey, plan: timeToLive(unixMillis)},
		{name: "persist", arity: 2, traits: writes, keys: oneKey, plan: eachKey(proto.Op{Verb: proto.Expire, When: proto.IfExpiring}, replyDone)},

		{name: "scan", arity: -2, traits: reads, tips: "nondeterministic_output request_policy:special response_policy:special", run: scan},
		{name: "keys", arity: 2, traits: reads, tips: everyShard + " nondeterministic_output_order", run: keys},
		{name: "dbsize", arity: 1, traits: reads, tips: everyShard + summed, run: dbSize},
		{name: "randomkey", arity: 1, traits: reads, tips: everyShard + " response_policy:special nondeterministic_output", run: randomKey},
		{name: "flushdb", arity: -1, traits: writes, tips: everyShard + allOK, run: flushDB},
		{name: "flushall", arity: -1, traits: writes, tips: everyShard + allOK, run: flushAll},

		{name: "multi", arity: 1, traits: unqueued, run: multi},
		{name: "exec", arity: 1, traits: unqueued, run: exec},
		{name: "discard", arity: 1, traits: unqueued, run: discard},

		{name: "ping", arity: -1, tips: everyShard + allOK, plan: ping},
		{name: "echo", arity: 2, plan: ping},
		{name: "auth", arity: -2, traits: noAuth, run: auth},
		{name: "hello", arity: -1, traits: noAuth, run: hello},
		{name: "quit", arity: -1, traits: noAuth | unqueued, run: acknowledge(func(c *conn) { c.quit = true })},
		{name: "reset", arity: 1, traits: noAuth | unqueued, run: reset},
		{name: "select", arity: 2, run: selectCollection},
		{name: "readonly", arity: 1, run: acknowledge(func(c *conn) { c.fromFollowers = true })},
		{name: "readwrite", arity: 1, run: acknowledge(func(c *conn) { c.fromFollowers = false })},
		{name: "asking", arity: 1, run: acknowledge(func(*conn) {})}, // no reply is ever ASK
		{name: "time", arity: 1, run: clock},
		{name: "info", arity: -1, tips: "nondeterministic_output " + everyShard + " response_policy:special", run: info},
		{name: "config", arity: -2, subs: []*command{{name: "config|get", arity: -3, run: configGet}}},
		{name: "client", arity: -2, subs: []*command{
			{name: "client|id", arity: 2, run: clientID},
			{name: "client|info", arity: 2, run: clientInfo},
			{name: "client|getname", arity: 2, run: clientGetName},
			{name: "client|setname", arity: 3, run: clientSetName},
			{name: "client|setinfo", arity: 4, run: clientSetInfo},
		}},
		{name: "command", arity: -1, run: commandInfo, subs: []*command{
			{name: "command|info", arity: -2, run: commandInfo},
			{name: "command|count", arity: 2, run: commandCount},
			{name: "command|list", arity: 2, run: commandList},
			{name: "command|getkeys", arity: -3, run: commandGetKeys},
		}},
		{name: "cluster", arity: -2, subs: []*command{
			{name: "cluster|slots", arity: 2, run: describing(clusterSlots)},
			{name: "cluster|shards", arity: 2, run: describing(clusterShards)},
			{name: "cluster|nodes", arity: 2, run: describing(clusterNodes)},
			{name: "cluster|info", arity: 2, run: describing(clusterInfo)},
			{name: "cluster|myid", arity: 2, run: describing(clusterMyID)},
			{name: "cluster|keyslot", arity: 3, run: clusterKeySlot},
		}},
	}
	for _, cmd := range table {
		byName[cmd.name] = cmd
	}
}

// named returns the command of that name, in any case, or nil.
func named(name []byte) *command {
	var lowered [16]byte
	if len(name) > len(lowered) {
		return nil
	}
	for i, b := range name {
		lowered[i] = lower(b)
	}
	return byName[string(lowered[:len(name)])]
}

// lookUp returns the command or subcommand that args call, if they are as many as it takes.
func lookUp(args [][]byte) (*command, error) {
	cmd := named(args[0])
	if cmd == nil {
		return nil, errUnknown(args)
	}
	if cmd.subs != nil && len(args) > 1 {
		var err error
		if cmd, err = cmd.sub(args[1]); err != nil {
			return nil, err
		}
	}
	if len(args) < -cmd.arity || cmd.arity > 0 && len(args) != cmd.arity {
		return nil, errArity(cmd.name)
	}
	return cmd, nil
}

func (cmd *command) sub(name []byte) (*command, error) {
	var known []string
	for _, sub := range cmd.subs {
		if known = append(known, sub.name[len(cmd.name)+1:]); is(name, known[len(known)-1]) {
			return sub, nil
		}
	}
	return nil, refusef("ERR unknown subcommand '%.128s'. Try %s.", name, strings.ToUpper(cmd.name+" "+strings.Join(known, "|")))
}

func errUnknown(args [][]byte) error {
	if len(args) == 1 {
		return refusef("ERR unknown command '%.128s'", args[0])
	}
	var rest string
	for i := 1; i < len(args) && len(rest) < 128; i++ {
		rest += fmt.Sprintf("'%.*s' ", 128-len(rest), args[i])
	}
	return refusef("ERR unknown command '%.128s', with args beginning with: %s", args[0], rest)
}
