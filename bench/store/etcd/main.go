//go:build linux

// Etcdbench is the etcd side of bench/store. It is a module of its own, so that Brasa does not
// depend on etcd. It takes an etcdJob as JSON, and prints the results.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

type etcd struct{ *clientv3.Client }

func (e etcd) put(ctx context.Context, key string, value []byte) error {
	_, err := e.Put(ctx, key, string(value))
	return err
}

// get is linearizable, as is etcd's default.
func (e etcd) get(ctx context.Context, key string) ([]byte, error) {
	reply, err := e.Get(ctx, key)
	if err != nil || len(reply.Kvs) == 0 {
		return nil, err
	}
	return reply.Kvs[0].Value, nil
}

func (e etcd) putMany(ctx context.Context, keys []string, values [][]byte) error {
	ops := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		ops[i] = clientv3.OpPut(key, string(values[i]))
	}
	_, err := e.Txn(ctx).Then(ops...).Commit()
	return err
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// connect opens n connections, to each of the endpoints in turn.
func connect(n int, endpoints ...string) (stores []store) {
	for i := range n {
		config := clientv3.Config{Endpoints: []string{endpoints[i%len(endpoints)]}, Logger: zap.NewNop()}
		stores = append(stores, etcd{must(clientv3.New(config))})
	}
	return stores
}

func findLeader(ctx context.Context, endpoints []string) string {
	client := connect(1, endpoints...)[0].(etcd)
	defer client.Close()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		for _, endpoint := range endpoints {
			if status, err := client.Status(ctx, endpoint); err == nil && status.Leader == status.Header.MemberId {
				return endpoint
			}
		}
	}
	log.Fatal("etcd has no leader")
	return ""
}

func main() {
	var job etcdJob
	check(json.Unmarshal([]byte(os.Args[1]), &job))
	ctx := context.Background()
	starting, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	leader := findLeader(starting, job.Endpoints)
	ways := map[string][]store{
		"1 connection to the leader":   connect(1, leader),
		"4 connections to the leader":  connect(4, leader),
		"1 connection to each member":  connect(3, job.Endpoints...),
		"4 connections to each member": connect(12, job.Endpoints...),
	}
	l := newLoad(job.Clients, job.Keys, job.Servers)
	check(l.fill(ctx, ways["1 connection to the leader"][0]))
	var results []result
	for _, putShare := range []float64{1, 0} {
		var best result
		for how, stores := range ways {
			if r := must(l.measure(ctx, stores, putShare, job.Time/4)); r.Rate > best.Rate {
				best, best.How = r, how
			}
		}
		r := must(l.measure(ctx, ways[best.How], putShare, job.Time))
		r.How = best.How
		results = append(results, r)
	}
	fmt.Println(string(must(json.Marshal(results))))
}
