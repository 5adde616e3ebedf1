//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

func (t *trial) besideEtcd() error {
	theirs := make([]*result, 2)
	if t.peers {
		if err := t.measureEtcd(&theirs); err != nil {
			return fmt.Errorf("etcd: %w", err)
		}
		t.clear()
	}
	c, l, err := t.filled(3, t.keys)
	if err != nil {
		return err
	}
	for i, work := range []string{"put", "linearizable get"} {
		ours, err := l.measure(t.ctx, []store{c}, float64(1-i), t.time)
		if err != nil {
			return err
		}
		t.compare(work, "Brasa, 3 nodes", "etcd, 3 members", ours, theirs[i], 3)
	}
	return nil
}

func (t *trial) measureEtcd(results *[]*result) error {
	const module, members = "bench/store/etcd", 3
	addresses, err := freeAddresses(2 * members)
	if err = errors.Join(err, t.build(&t.etcd, module, "./server"), t.build(&t.etcdClient, module, ".")); err != nil {
		return err
	}
	job := etcdJob{Endpoints: addresses[:members], Clients: t.clients, Keys: t.keys, Time: t.time}
	var peers []string
	for i, address := range addresses[members:] {
		peers = append(peers, fmt.Sprintf("m%d=http://%s", i, address))
	}
	for i, address := range job.Endpoints {
		name, peer, _ := strings.Cut(peers[i], "=")
		cmd := t.command(t.etcd, "--name", name, "--data-dir", filepath.Join(t.data, name), "--initial-cluster", strings.Join(peers, ","),
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
			"--log-level", "error", "--quota-backend-bytes", "8589934592", "--max-txn-ops", "1000", "--snapshot-count", "1000000")
		cmd.Env = append(cmd.Env, "GOGC=400")
		if _, err := t.start(cmd); err != nil {
			return err
		}
		job.Servers = append(job.Servers, cmd.Process.Pid)
	}
	text, err := json.Marshal(job)
	if err == nil {
		text, err = t.command(t.etcdClient, string(text)).Output()
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(text, results)
}
