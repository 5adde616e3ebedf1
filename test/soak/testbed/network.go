package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
)

// A Network is a namespace for each host, joined by a bridge in one more. No link leads out of
// them, and nothing is added to the machine's own network. A nil Network is loopback.
type Network struct {
	prefix string
	hosts  int
	made   []string // namespaces
}

// NewNetwork makes a network for processes that the caller starts.
func NewNetwork(hosts int) (*Network, error) {
	n := &Network{prefix: "brasa-" + strings.ToLower(rand.Text()[:8]), hosts: hosts}
	if err := n.create(); err != nil {
		return nil, errors.Join(err, n.Remove())
	}
	return n, nil
}

// CanIsolate returns why this process cannot make a network, or nil if it can.
func CanIsolate() error {
	probe, err := NewNetwork(1)
	if err := errors.Join(err, probe.Remove()); err != nil {
		return fmt.Errorf("network namespaces need Linux, root and iproute2: %w", err)
	}
	return nil
}

// ip runs to its end even after Ctrl-C, so that it is known what there is to remove.
func ip(format string, args ...any) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return output(ctx, "", "ip", strings.Fields(fmt.Sprintf(format, args...))...)
}

func (n *Network) namespace(host int) string { return fmt.Sprint(n.prefix, "-", host) }

// IP is a host's address, from the range that is reserved for tests of networks.
func IP(host int) string { return fmt.Sprint("198.18.0.", host+1) }

func macAddress(host int) string { return fmt.Sprintf("02:00:00:00:00:%02x", host+1) }

// nobody is a hardware address that no host has.
const nobody = "02:00:00:00:ff:ff"

func (n *Network) create() (err error) {
	run := func(format string, args ...any) {
		if err == nil {
			_, err = ip(format, args...)
		}
	}
	add := func(namespace string) {
		if run("netns add %s", namespace); err == nil {
			n.made = append(n.made, namespace)
		}
	}
	hub := n.prefix + "-hub"
	add(hub)
	run("-n %s link add name br0 up type bridge", hub)
	for host := range n.hosts {
		ns := n.namespace(host)
		add(ns)
		run("-n %s link add name port%d type veth peer name eth0 address %s netns %s", hub, host, macAddress(host), ns)
		run("-n %s link set dev port%d master br0 up", hub, host)
		run("-n %s address add %s/24 dev eth0", ns, IP(host))
		run("-n %s link set dev eth0 up", ns)
		run("-n %s link set dev lo up", ns)
	}
	return err
}

// Remove deletes the namespaces.
func (n *Network) Remove() error {
	if n == nil || len(n.made) == 0 {
		return nil
	}
	var errs []error
	for _, namespace := range n.made {
		_, err := ip("netns delete %s", namespace)
		errs = append(errs, err)
	}
	list, err := ip("netns list")
	if strings.Contains(list, n.prefix+"-") {
		err = fmt.Errorf("namespaces are left whose names begin with %s", n.prefix)
	}
	return errors.Join(append(errs, err)...)
}

// address is where a host's node first listens.
func (n *Network) address(host int) string {
	if n == nil {
		// Outgoing connections use 127.0.0.1, so none takes the port while its node is down.
		return fmt.Sprintf("127.0.0.%d:0", host+2)
	}
	return IP(host) + ":7411"
}

// On returns the command line that runs a command on a host, in the same process.
func (n *Network) On(host int, command ...string) []string {
	if n == nil {
		return command
	}
	return append([]string{"ip", "netns", "exec", n.namespace(host)}, command...)
}

// Drivers is the host on which drivers run.
func (n *Network) Drivers() int { return n.hosts - 1 }

// Link cuts or mends the way between a host and each of some others. A cut gives each side a wrong
// hardware address for the other, so packets vanish in silence. A link that is down, or a missing
// route, would tell the sender at once.
func (n *Network) Link(up bool, host int, others ...int) error {
	point := func(from, to int) error {
		mac := nobody
		if up {
			mac = macAddress(to)
		}
		_, err := ip("-n %s neigh replace %s lladdr %s dev eth0 nud permanent", n.namespace(from), IP(to), mac)
		return err
	}
	var errs []error
	for _, other := range others {
		errs = append(errs, point(host, other), point(other, host))
	}
	return errors.Join(errs...)
}
