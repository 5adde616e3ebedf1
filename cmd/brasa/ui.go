package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/web"
)

func uiCommand() *cobra.Command {
	var address, at string
	var keyOnly bool
	cmd := &cobra.Command{
		Use:   "ui [--cluster ADDR] [--at ADDR | --key]",
		Short: "Print a link that logs in to a cluster's web page",
		Long: `Ui prints a link to the web page of the node at ADDR, which shows the whole cluster.
The link holds a key that can only look. It is the same for all nodes.`,
		Example: `  brasa ui
  BRASA_TOKEN_FILE=token brasa ui --at localhost:7711`,
		Args:                  usage(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := rpc.FindToken(rpc.FindAddress(address))
			if err != nil {
				return err
			}
			gate, err := rpc.NewGate(token)
			if err != nil {
				return err
			}
			if keyOnly {
				fmt.Println(gate.ViewKey())
				return nil
			}
			if at == "" {
				c, err := connect(address)
				if err != nil {
					return err
				}
				defer c.Close()
				if at, err = rpc.Ask[string](cmd.Context(), c.Client, c.address, rpc.RoutePage, nil); err != nil {
					return err
				}
			}
			return printLink(gate, at)
		},
	}
	clusterFlag(cmd, &address)
	cmd.Flags().Func("at", "link to the page at `ADDR`, such as a forwarded port, and ask no node", setAddress(&at))
	cmd.Flags().BoolVar(&keyOnly, "key", false, "print only the key, for Prometheus and other clients")
	cmd.MarkFlagsMutuallyExclusive("at", "key")
	return cmd
}

func printLink(gate *rpc.Gate, at string) error {
	link := web.Link(at, gate.ViewKey())
	if strings.HasPrefix(link, "https:") {
		_, fingerprint, err := gate.ForBrowsers()
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "The browser will not know the certificate. Check that its SHA-256 fingerprint is", fingerprint)
	}
	fmt.Println(link)
	return nil
}
