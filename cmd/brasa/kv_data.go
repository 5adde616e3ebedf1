package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/store/coding"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// takesBytes adds the flag that [kvRun.bytes] follows.
func (k *kvRun) takesBytes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&k.quoted, "quoted", false, `take keys and values as tables print them, such as "a\x00b"`)
	return cmd
}

// bytes returns the key or value that an argument stands for.
func (k *kvRun) bytes(arg string) ([]byte, error) {
	if !k.quoted || !strings.HasPrefix(arg, `"`) {
		return []byte(arg), nil
	}
	text, err := strconv.Unquote(arg)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not quoted as a string in Go is", arg)
	}
	return []byte(text), nil
}

// do carries out op on each of some keys.
func (k *kvRun) do(ctx context.Context, collection string, mode router.Mode, op proto.Op, keys ...string) (_ []proto.Op, _ []proto.Result, err error) {
	ops, results := make([]proto.Op, len(keys)), make([]proto.Result, len(keys))
	for i, key := range keys {
		if op.Key, err = k.bytes(key); err != nil {
			return nil, nil, err
		}
		ops[i] = op
	}
	return ops, results, k.conn.Router().Do(ctx, collection, mode, ops, results)
}

// A jsonRow is a row as --json prints it.
type jsonRow struct {
	Key     coding.Bytes  `json:"key"`
	Value   *coding.Bytes `json:"value,omitempty"`
	Expires string        `json:"expires,omitempty"`
}

func expiryText(millis int64) string {
	if millis == 0 {
		return ""
	}
	return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z")
}

const followerUsage = "let any replica answer, though it may be behind"

func (k *kvRun) get() *cobra.Command {
	var follower bool
	cmd := k.command("get NAME KEY", "Print the value of a key", cobra.ExactArgs(2), k.connected(func(ctx context.Context, args []string) error {
		mode := router.ByShard
		if follower {
			mode = router.FromFollowers
		}
		ops, results, err := k.do(ctx, args[0], mode, proto.Op{Verb: proto.Get}, args[1])
		if err != nil {
			return err
		}
		key, value := ops[0].Key, coding.Bytes(results[0].Value)
		switch {
		case !results[0].Found:
			return fmt.Errorf("%s has no key %.200q", args[0], key)
		case k.json || isTerminal(os.Stdout):
			return k.result(jsonRow{key, &value, expiryText(results[0].Expires)}, "%s", value)
		}
		_, err = k.out.Write(value)
		return err
	}))
	cmd.Long = cmd.Short + ".\nA pipe or a file gets exactly its bytes. If there is none, the exit status is 1."
	cmd.Flags().BoolVar(&follower, "follower", false, followerUsage)
	return k.takesBytes(cmd)
}

// value returns the argument if there is one, or else all of standard input.
func (k *kvRun) value(args []string) ([]byte, error) {
	if len(args) > 0 {
		return k.bytes(args[0])
	}
	if isTerminal(os.Stdin) {
		return nil, errors.New("give the value after the key, or pipe it in")
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, proto.MaxValue+1))
	if len(value) > proto.MaxValue {
		return nil, fmt.Errorf("%w: standard input is over the limit of 4 MiB for a value", proto.ErrTooLarge)
	}
	return value, err
}

func (k *kvRun) put() *cobra.Command {
	var ttl time.Duration
	var absent bool
	var old string
	var cmd *cobra.Command
	cmd = k.command("put NAME KEY [VALUE] [--ttl DURATION] [--if-absent | --if-equal OLD]", "Store a value, or standard input",
		cobra.RangeArgs(2, 3), k.connected(func(ctx context.Context, args []string) (err error) {
			op, unmet := proto.Op{Verb: proto.Put, Expiry: ttl.Milliseconds()}, ""
			switch {
			case absent:
				op.When, unmet = proto.IfAbsent, "has a value already"
			case cmd.Flags().Changed("if-equal"):
				op.When, unmet = proto.IfEqual, "does not hold that value"
				if op.Old, err = k.bytes(old); err != nil {
					return err
				}
			}
			if op.Value, err = k.value(args[2:]); err != nil {
				return err
			}
			ops, results, err := k.do(ctx, args[0], router.ByShard, op, args[1])
			switch {
			case err != nil:
				return err
			case results[0].Code == proto.Unmet:
				return fmt.Errorf("nothing was stored: the key %.200q %s", ops[0].Key, unmet)
			case k.json:
				return k.encode(map[string]any{"key": coding.Bytes(ops[0].Key), "bytes": len(op.Value)})
			}
			return nil
		}))
	flags := cmd.Flags()
	flags.Func("ttl", "delete the key after `DURATION`, such as 90s or 24h", setDuration(&ttl))
	flags.BoolVar(&absent, "if-absent", false, "fail if the key has a value")
	flags.StringVar(&old, "if-equal", "", "fail unless the key holds `OLD`")
	cmd.MarkFlagsMutuallyExclusive("if-absent", "if-equal")
	return k.takesBytes(cmd)
}

func (k *kvRun) del() *cobra.Command {
	return k.takesBytes(k.command("del NAME KEY...", "Delete keys", cobra.MinimumNArgs(2), k.connected(func(ctx context.Context, args []string) error {
		_, results, err := k.do(ctx, args[0], router.ByShard, proto.Op{Verb: proto.Delete}, args[1:]...)
		deleted := 0
		for _, res := range results {
			if res.Found {
				deleted++
			}
		}
		if err != nil {
			return fmt.Errorf("after deleting %s: %w", counted(deleted, "key"), err)
		}
		return k.result(map[string]int{"deleted": deleted}, "deleted %s", counted(deleted, "key"))
	})))
}

func (k *kvRun) scan() *cobra.Command {
	var options router.ScanOptions
	var prefix, from, to string
	var count, follower bool
	cmd := k.command("scan NAME [--prefix TEXT] [--from KEY] [--to KEY] [--limit N] [--keys | --count]", "Print keys and values in order",
		cobra.ExactArgs(1), k.connected(func(ctx context.Context, args []string) (err error) {
			if options.Keys, err = k.keys(prefix, from, to); err != nil {
				return err
			}
			if follower {
				options.Freshness = proto.Stale
			}
			if !count {
				return k.printRows(ctx, args[0], options)
			}
			n, err := k.conn.Router().Count(ctx, args[0], options.Keys)
			if err != nil {
				return err
			}
			return k.result(map[string]int64{"count": n}, "%d", n)
		}))
	flags := cmd.Flags()
	flags.StringVar(&prefix, "prefix", "", "only keys that begin with `TEXT`")
	flags.StringVar(&from, "from", "", "begin at `KEY`")
	flags.StringVar(&to, "to", "", "end before `KEY`")
	flags.Func("limit", "stop after `N` keys", setCount(&options.Limit))
	flags.BoolVar(&options.KeysOnly, "keys", false, "leave out the values")
	flags.BoolVar(&count, "count", false, "print only the number of keys")
	flags.BoolVar(&follower, "follower", false, followerUsage)
	cmd.MarkFlagsMutuallyExclusive("count", "limit")
	return k.takesBytes(cmd)
}

// keys returns those that have the prefix and are within the bounds.
func (k *kvRun) keys(prefix, from, to string) (proto.Keys, error) {
	var bounds [3][]byte
	for i, arg := range []string{prefix, from, to} {
		var err error
		if bounds[i], err = k.bytes(arg); err == nil {
			err = (&proto.Op{Verb: proto.Get, Key: bounds[i]}).Check()
		}
		if err != nil {
			return proto.Keys{}, err
		}
	}
	keys := proto.Prefix(bounds[0])
	if bytes.Compare(bounds[1], keys.From) > 0 {
		keys.From = bounds[1]
	}
	if len(bounds[2]) > 0 && (len(keys.To) == 0 || bytes.Compare(bounds[2], keys.To) < 0) {
		keys.To = bounds[2]
	}
	return keys, nil
}

// printRows gives a terminal a table, and anything else a line with tabs for each row.
func (k *kvRun) printRows(ctx context.Context, collection string, options router.ScanOptions) error {
	aligned := isTerminal(os.Stdout) && !options.KeysOnly
	t, pending := k.table("KEY\tEXPIRES\tVALUE"), 0
	defer t.end()
	for row, err := range k.conn.Router().Scan(ctx, collection, options) {
		key, value := coding.Bytes(row.Key), coding.Bytes(row.Value)
		switch {
		case err != nil:
		case options.KeysOnly:
			err = k.result(jsonRow{key, nil, expiryText(row.Expires)}, "%s", key)
		case k.json || !aligned:
			err = k.result(jsonRow{key, &value, expiryText(row.Expires)}, "%s\t%s", key, value)
		default:
			t.row(key, cmp.Or(expiryText(row.Expires), "-"), value)
			if pending += len(key) + len(value) + 64; pending > 1<<16 { // a table waits for its widest cell
				t.end()
				pending = 0
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *kvRun) locate() *cobra.Command {
	return k.takesBytes(k.command("locate NAME KEY", "Show the shard and the nodes of a key", cobra.ExactArgs(2),
		k.connected(func(ctx context.Context, args []string) error {
			key, err := k.bytes(args[1])
			if err != nil {
				return err
			}
			at, err := k.conn.Locate(ctx, args[0], key)
			if err != nil {
				return err
			}
			if k.json {
				return k.encode(at)
			}
			t := k.table("SHARD\tSLOT\tLEADER\tREPLICAS")
			t.row(at.Shard, at.Slot, cmp.Or(at.Leader, "-"), strings.Join(at.Replicas, ", "))
			t.end()
			return nil
		})))
}
