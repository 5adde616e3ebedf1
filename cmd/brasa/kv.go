package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/survey"
)

// kvRun is what the subcommands of brasa kv share.
type kvRun struct {
	printer
	settings dial.Settings
	conn     *dial.Conn
	quoted   bool
}

func kvCommand() *cobra.Command {
	k := &kvRun{printer: printer{out: bufio.NewWriter(os.Stdout)}}
	cmd := &cobra.Command{
		Use:   "kv COMMAND",
		Short: "Read, write and look after the store's collections",
		Example: `  brasa kv create users
  brasa kv put users ana '{"city":"Porto"}'
  brasa kv scan users --prefix a`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	flags.BoolVar(&k.json, "json", false, "print JSON")
	flags.StringVar(&k.settings.Address, "cluster", "", "ask the node at `ADDR` (default BRASA_CLUSTER, or this user's latest node)")
	flags.Func("patience", "wait `DURATION` for a shard without a leader (default 10s)", setDuration(&k.settings.Patience))
	cmd.AddCommand(k.create(), k.drop(), k.list(), k.get(), k.put(), k.del(), k.scan(), k.locate(),
		k.status(), k.hot(), k.plan(), k.drain(), k.backup(), k.restore(), k.importFiles(), k.export(), k.token())
	return cmd
}

type kvAction func(ctx context.Context, args []string) error

// command returns a subcommand, which prints what it has even if it fails.
func (k *kvRun) command(use, short string, args cobra.PositionalArgs, run kvAction) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: usage(args), DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := run(cmd.Context(), args)
			if k.conn != nil {
				k.conn.Router().Close()
			}
			if errors.Is(err, proto.ErrNoCollection) {
				err = fmt.Errorf("%w; see brasa kv list and brasa kv create", err)
			}
			return cmp.Or(err, k.out.Flush())
		},
	}
	cmd.Example = kvExample(cmd.Name())
	completeArguments(cmd, k.completers())
	return cmd
}

// connected gives an action its connection.
func (k *kvRun) connected(run kvAction) kvAction {
	return func(ctx context.Context, args []string) (err error) {
		if k.conn, err = dial.Open(ctx, k.settings); err != nil {
			return err
		}
		return run(ctx, args)
	}
}

func (k *kvRun) create() *cobra.Command {
	var spec proto.Spec
	var splits []string
	cmd := k.command("create NAME [--range] [--split KEY]... [--salt N] [--shards N] [--replicas N]",
		"Make a collection", cobra.ExactArgs(1), k.connected(func(ctx context.Context, args []string) error {
			for _, split := range splits {
				key, err := k.bytes(split)
				if err != nil {
					return err
				}
				spec.Splits = append(spec.Splits, key)
			}
			spec.Name, spec.Ranged = args[0], spec.Ranged || spec.Salt > 0 || len(splits) > 0
			c, err := k.conn.Router().Create(ctx, spec)
			if err != nil {
				return err
			}
			made := struct {
				Name     string `json:"name"`
				Shards   int    `json:"shards"`
				Replicas int    `json:"replicas"`
			}{c.Name, len(c.Shards), len(c.Shards[0].Targets)}
			return k.result(made, "created %s: %s, %s of each", c.Name, counted(made.Shards, "shard"), counted(made.Replicas, "replica"))
		}))
	flags := cmd.Flags()
	flags.BoolVar(&spec.Ranged, "range", false, "partition by key range, and not by hash")
	flags.StringArrayVar(&splits, "split", nil, "begin a range at `KEY`")
	flags.Func("salt", "spread neighbouring keys of the ranges over `N` buckets", setCount(&spec.Salt))
	flags.Func("shards", "begin with `N` shards (default 64 by hash, or one for each bucket)", setCount(&spec.Shards))
	flags.Func("replicas", "keep `N` copies (default 3, or one on each node while there are fewer)", setCount(&spec.Replicas))
	return k.takesBytes(cmd)
}

func (k *kvRun) drop() *cobra.Command {
	return k.command("drop NAME", "Remove a collection and its data", cobra.ExactArgs(1),
		k.connected(func(ctx context.Context, args []string) error {
			if err := k.conn.Router().Drop(ctx, args[0]); err != nil {
				return err
			}
			return k.result(map[string]string{"dropped": args[0]}, "dropped %s", args[0])
		}))
}

func (k *kvRun) drain() *cobra.Command {
	var noWait bool
	cmd := k.command("drain NODE [--no-wait]", "Move a node's replicas to the others, and remove it from the store", cobra.ExactArgs(1),
		k.connected(func(ctx context.Context, args []string) error {
			r := k.conn.Router()
			m, err := r.Order(ctx, proto.Order{})
			if err != nil {
				return err
			}
			node, err := survey.FindNode(m, args[0])
			if err != nil {
				return err
			}
			if _, err := r.Order(ctx, proto.Order{Drain: node.ID}); err != nil {
				return err
			}
			result := map[string]any{"node": node.ID, "address": node.Address, "removed": !noWait}
			if noWait {
				return k.result(result, "node %d is draining", node.ID)
			}
			held, said := survey.Held(m, node.ID), time.Time{}
			err = survey.AwaitDrain(ctx, r, node.ID, cmp.Or(k.settings.Patience, 10*time.Second), func(m *proto.Map) {
				if time.Since(said) > 2*time.Second {
					said = time.Now()
					fmt.Fprintf(os.Stderr, "node %d: %d of %s left to move\n", node.ID, survey.Held(m, node.ID), counted(held, "replica"))
				}
			})
			if err != nil {
				return fmt.Errorf("node %d is still draining: %w", node.ID, err)
			}
			return k.result(result, "node %d has left the store", node.ID)
		}))
	cmd.Long = cmd.Short + ".\nNODE is an ID or an address from brasa kv status. The node may be down."
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "return once the moves have been ordered")
	return cmd
}

func (k *kvRun) token() *cobra.Command {
	var cert bool
	cmd := k.command("token [--cert]", "Print a token that reads and writes the store, but cannot run programs", cobra.NoArgs,
		k.connected(func(context.Context, []string) error { // so a mistyped token gives no useless one
			gate, err := rpc.NewGate(k.conn.Settings().Token)
			switch {
			case err != nil:
				return err
			case cert:
				return k.result(map[string]string{"certificate": string(gate.Certificate())}, "%s", bytes.TrimSpace(gate.Certificate()))
			}
			return k.result(map[string]string{"token": gate.DataToken()}, "%s", gate.DataToken())
		}))
	cmd.Flags().BoolVar(&cert, "cert", false, "print the nodes' TLS certificate instead")
	return cmd
}
