//go:build linux

package main

// This file is also part of the etcd client, so it uses the standard library alone.

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const valueSize = 100

// A store is one client's way to the system under test. None keeps the bytes it is given.
type store interface {
	put(ctx context.Context, key string, value []byte) error
	get(ctx context.Context, key string) ([]byte, error)
	putMany(ctx context.Context, keys []string, values [][]byte) error
}

// A load is clients that each wait for one answer at a time. Each has keys of its own, so it
// knows exactly what a get must return.
type load struct {
	clients  int
	servers  []int    // process IDs
	versions []uint32 // of each key, or unknown
}

// unknown is the version of a key whose last put failed.
const unknown = 1 << 31

func newLoad(clients, keys int, servers []int) *load {
	debug.SetGCPercent(400)
	return &load{clients, servers, make([]uint32, keys)}
}

// keyOf has the form of redis-benchmark's keys.
func keyOf(i int) string {
	key := []byte("key:000000000000")
	for at := len(key) - 1; i > 0; at, i = at-1, i/10 {
		key[at] += byte(i % 10)
	}
	return string(key)
}

// value appends a key's value, which does not compress.
func (l *load) value(b []byte, i int) []byte {
	random := rand.NewPCG(uint64(i), uint64(l.versions[i]))
	for len(b) < valueSize {
		b = binary.LittleEndian.AppendUint64(b, random.Uint64())
	}
	return b[:valueSize]
}

func (l *load) together(f func(client int) error) error {
	errs := make([]error, l.clients)
	var wg sync.WaitGroup
	for client := range errs {
		wg.Go(func() { errs[client] = f(client) })
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// fill writes every key.
func (l *load) fill(ctx context.Context, s store) error {
	const batch, writers = 1000, 8
	return l.together(func(client int) error {
		for first := client * batch; first < len(l.versions) && client < writers; first += min(l.clients, writers) * batch {
			var keys []string
			var values [][]byte
			for i := first; i < min(first+batch, len(l.versions)); i++ {
				keys, values = append(keys, keyOf(i)), append(values, l.value(make([]byte, 0, valueSize+8), i))
			}
			if err := s.putMany(ctx, keys, values); err != nil {
				return fmt.Errorf("loading: %w", err)
			}
		}
		return nil
	})
}

// A result describes the answers of one run.
type result struct {
	How                  string // the clients were connected, where there is a choice
	Rate                 float64
	P50, P99, Longest    time.Duration
	ServerCPU, ClientCPU time.Duration // for each answer
	Answers, Errors      int
	FirstError           string
}

var errWrong = errors.New("wrong answer")

// run sends puts and gets of random keys until stop is closed. It fails at a wrong answer.
func (l *load) run(ctx context.Context, stores []store, putShare float64, stop <-chan struct{}) (r result, _ error) {
	var mu sync.Mutex
	var all []time.Duration
	start, serverCPU, clientCPU := time.Now(), cpuTime(l.servers...), cpuTime(os.Getpid())
	err := l.together(func(client int) error {
		ctx, cancel := context.WithCancel(ctx) // so that clients share no lock
		defer cancel()
		s := stores[client%len(stores)]
		var times []time.Duration
		var value []byte
		for !closed(stop) && ctx.Err() == nil {
			i := rand.N(len(l.versions)/l.clients)*l.clients + client
			began := time.Now()
			err := l.ask(ctx, s, i, rand.Float64() < putShare, &value)
			if errors.Is(err, errWrong) {
				return err
			} else if times = append(times, time.Since(began)); err != nil {
				mu.Lock()
				if r.Errors++; r.Errors == 1 {
					r.FirstError = err.Error()
				}
				mu.Unlock()
			}
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, times...)
		return context.Cause(ctx)
	})
	if r.Answers = len(all) - r.Errors; err != nil {
		return r, err
	} else if r.Answers == 0 {
		return r, fmt.Errorf("nothing was answered: %s", r.FirstError)
	}
	r.Rate = float64(r.Answers) / time.Since(start).Seconds()
	r.ServerCPU = (cpuTime(l.servers...) - serverCPU) / time.Duration(r.Answers)
	r.ClientCPU = (cpuTime(os.Getpid()) - clientCPU) / time.Duration(r.Answers)
	slices.Sort(all)
	r.P50, r.P99, r.Longest = all[len(all)/2], all[len(all)*99/100], all[len(all)-1]
	return r, nil
}

// ask puts the next version of a key, or gets and checks it.
func (l *load) ask(ctx context.Context, s store, i int, put bool, scratch *[]byte) error {
	if put {
		l.versions[i] = l.versions[i]&^unknown + 1
	}
	*scratch = l.value((*scratch)[:0], i)
	if put {
		err := s.put(ctx, keyOf(i), *scratch)
		if err != nil {
			l.versions[i] |= unknown
		}
		return err
	}
	got, err := s.get(ctx, keyOf(i))
	if err == nil && l.versions[i]&unknown == 0 && !bytes.Equal(got, *scratch) {
		return fmt.Errorf("%w: %s is %x, and not version %d", errWrong, keyOf(i), got, l.versions[i])
	}
	return err
}

// check reads every stride-th key.
func (l *load) check(ctx context.Context, s store, stride int) error {
	return l.together(func(client int) error {
		var scratch []byte
		for i := client * stride; i < len(l.versions); i += l.clients * stride {
			if err := l.ask(ctx, s, i, false, &scratch); err != nil {
				return err
			}
		}
		return nil
	})
}

// measure runs for a time, after a tenth of that to warm up. It fails at any error.
func (l *load) measure(ctx context.Context, stores []store, putShare float64, d time.Duration) (r result, err error) {
	for _, d := range []time.Duration{d / 10, d} {
		stop := make(chan struct{})
		time.AfterFunc(d, func() { close(stop) })
		if r, err = l.run(ctx, stores, putShare, stop); err == nil && r.Errors > 0 {
			err = fmt.Errorf("%d errors, the first: %s", r.Errors, r.FirstError)
		}
		if err != nil {
			break
		}
	}
	return r, err
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// cpuTime is the processor time that live processes have used.
func cpuTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
			for _, field := range fields[11:13] { // utime and stime
				ticks, _ := strconv.Atoi(field)
				total += time.Duration(ticks) * 10 * time.Millisecond
			}
		}
	}
	return total
}

// An etcdJob is the input of the etcd client, whose output is the results of puts and of gets.
type etcdJob struct {
	Endpoints     []string
	Servers       []int
	Clients, Keys int
	Time          time.Duration
}
