package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/rpc"
)

// These setters refuse a bad value while the command line is parsed. None
// accepts a zero, which therefore means that the flag was not given.

func setAddress(address *string) func(string) error {
	return func(s string) error {
		*address = s
		return rpc.CheckAddress(s)
	}
}

// addAddresses gathers lists with commas into one.
func addAddresses(list *string) func(string) error {
	return func(s string) error {
		for address := range strings.SplitSeq(s, ",") {
			address = strings.TrimSpace(address)
			if err := rpc.CheckAddress(address); err != nil {
				return err
			}
			*list = strings.TrimPrefix(*list+","+address, ",")
		}
		return nil
	}
}

func setCount(n *int) func(string) error {
	return func(s string) (err error) {
		if *n, err = strconv.Atoi(s); err != nil || *n < 1 {
			return errors.New("want a whole number of at least 1")
		}
		return nil
	}
}

func setNumber(x *float64, least, most float64) func(string) error {
	return func(s string) (err error) {
		if *x, err = strconv.ParseFloat(s, 64); err == nil && *x >= least && *x <= most {
			return nil
		}
		return fmt.Errorf("want a number from %g to %g", least, most)
	}
}

func setSize(size *int64) func(string) error {
	return func(s string) (err error) {
		if *size, err = host.ParseSize(s); err == nil && *size == 0 {
			return errors.New("want a size above zero")
		}
		return err
	}
}

func setDuration(d *time.Duration) func(string) error {
	return func(s string) (err error) {
		if *d, err = time.ParseDuration(s); err != nil || *d < 100*time.Millisecond {
			return errors.New("want a duration of at least 100ms, such as 5s")
		}
		return nil
	}
}

func clusterFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().Func("cluster", "ask the node at `ADDR` (default BRASA_CLUSTER, or this user's latest node)", setAddress(address))
}
