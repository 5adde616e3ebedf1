package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/rpc"
)

func statusCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:                   "status [--cluster ADDR]",
		Short:                 "Show a cluster's members, programs and shards",
		Example:               "  brasa status --cluster " + defaultAddress,
		Args:                  usage(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connect(address)
			if err != nil {
				return err
			}
			defer c.Close()
			reports, err := c.survey(cmd.Context())
			if err != nil {
				return err
			}
			w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			printNodes(w, reports)
			printPrograms(w, reports)
			printDrivers(w, reports)
			if err := w.Flush(); err != nil {
				return err
			}
			return printStore(cmd.Context(), c.address)
		},
	}
	clusterFlag(cmd, &address)
	return cmd
}

// A cluster is a client with the address of one node.
type cluster struct {
	*rpc.Client
	address string
}

func connect(address string) (cluster, error) {
	address = rpc.FindAddress(address)
	token, err := rpc.FindToken(address)
	if err != nil {
		return cluster{}, err
	}
	client, err := rpc.NewClient(token)
	if err == nil {
		client.Through(address)
	}
	return cluster{client, address}, err
}

// A report is a member's status, or only its Node if it did not answer.
type report struct {
	rpc.Status
	answered bool
}

// survey asks all members at once.
func (c cluster) survey(ctx context.Context) ([]report, error) {
	members, err := c.Members(ctx, c.address)
	reports := make([]report, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
		wg.Go(func() {
			status, err := c.Status(ctx, m.Address)
			if err != nil {
				status.Node = m
			}
			reports[i] = report{status, err == nil}
		})
	}
	wg.Wait()
	return reports, err
}

func printNodes(w io.Writer, reports []report) {
	fmt.Fprintln(w, "NODE\tADDRESS\tHOST\tPLATFORM\tBUSY/SLOTS\tMEMORY\tSTATE")
	for _, r := range reports {
		m, state, busy := r.Node, "ready", 0
		switch {
		case !r.answered:
			state = "unreachable"
		case m.Draining:
			state = "draining"
		}
		if r.Coordinator {
			state += ", coordinator"
		}
		for _, p := range r.Programs {
			busy += p.Running
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s/%s\t%d/%d\t%s\t%s\n",
			m.ID, m.Address, m.Host, m.OS, m.Arch, busy, m.Slots, host.FormatSize(m.Memory), state)
	}
}

func printPrograms(w io.Writer, reports []report) {
	var programs []rpc.ProgramStatus
	nodes := map[string]int{}
	for _, r := range reports {
		for _, p := range r.Programs {
			p.ID, _, _ = strings.Cut(p.ID, ".") // a driver numbers its sessions
			nodes[p.ID]++
			if i := slices.IndexFunc(programs, func(q rpc.ProgramStatus) bool { return q.ID == p.ID }); i >= 0 {
				programs[i].Running += p.Running
				programs[i].Queued += p.Queued
			} else {
				programs = append(programs, p)
			}
		}
	}
	if len(programs) > 0 {
		fmt.Fprintln(w, "\nPROGRAM\tNAME\tNODES\tRUNNING\tQUEUED\tAGE")
	}
	for _, p := range programs {
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%d\t%s\n", p.ID, p.Name, nodes[p.ID], p.Running, p.Queued, age(p.Started))
	}
}

func printDrivers(w io.Writer, reports []report) {
	header := "\nDRIVER\tNAME\tADDRESS\tAGE\tSTATE\n"
	for _, r := range reports {
		for _, d := range r.Drivers {
			state := "running"
			if d.Exited {
				state = fmt.Sprintf("exited with status %d", d.Status)
			}
			fmt.Fprintf(w, "%s%s\t%s\t%s\t%s\t%s\n", header, d.ID, d.Name, r.Node.Address, age(d.Started), state)
			header = ""
		}
	}
}

func age(started time.Time) time.Duration { return max(time.Since(started), 0).Round(time.Second) }
