// Sensors shows how the choice of a key makes a hotspot. 2,000 sensors report each minute, much
// sped up, into a ranged collection of 8 shards. Run brasa kv hot meanwhile.
//
//	time    keys begin with the time: every write goes to the last shard
//	sensor  keys begin with the sensor: all shards share the writes
//	salted  keys begin with the time, and the store spreads them over 8 buckets
//
// It writes the collection sensors-MODE, and then reads some of it back.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/brasa-engine/brasa/kv"
)

const (
	sensors = 2000
	shards  = 8
)

type byTime struct {
	At     time.Time
	Sensor string
}

type bySensor struct {
	Sensor string
	At     time.Time
}

type reading struct {
	Celsius float64 `json:"celsius"`
}

var (
	minutes = flag.Int("minutes", 120, "how many minutes to simulate")
	pace    = flag.Duration("pace", 250*time.Millisecond, "how long a minute takes")
)

func main() {
	flag.Parse()
	if err := run(context.Background(), flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "sensors:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, mode string) error {
	if flag.NArg() != 1 || *minutes < 1 || mode != "time" && mode != "sensor" && mode != "salted" {
		return errors.New("usage: sensors [-minutes N] [-pace DURATION] time|sensor|salted")
	}
	client, err := kv.Dial(ctx, "")
	if err != nil {
		return err
	}
	defer client.Close()
	last := time.Now().Truncate(time.Minute)

	if mode == "sensor" {
		readings := client.Collection[bySensor, reading]("sensors-sensor")
		var splits []bySensor
		for i := 1; i < shards; i++ {
			splits = append(splits, bySensor{Sensor: name(i * sensors / shards)})
		}
		key := func(sensor string, at time.Time) bySensor { return bySensor{sensor, at} }
		if err := record(ctx, readings, kv.Layout{Ranged: true}, splits, last, key); err != nil {
			return err
		}
		return summarize(ctx, name(7), readings.Prefix(name(7)))
	}

	readings := client.Collection[byTime, reading]("sensors-" + mode)
	layout, splits := kv.Layout{Ranged: true, Salt: shards}, []byTime(nil)
	if mode == "time" { // a shard for each day of the past week
		layout.Salt = 0
		for day := 1; day < shards; day++ {
			splits = append(splits, byTime{At: last.AddDate(0, 0, -day)})
		}
	}
	key := func(sensor string, at time.Time) byTime { return byTime{at, sensor} }
	if err := record(ctx, readings, layout, splits, last, key); err != nil {
		return err
	}
	return summarize(ctx, "the last minute", readings.Prefix(last))
}

func name(sensor int) string { return fmt.Sprintf("sensor-%04d", sensor) }

// record writes a batch for each minute up to last.
func record[K any](ctx context.Context, readings *kv.Collection[K, reading], layout kv.Layout, splits []K,
	last time.Time, key func(sensor string, at time.Time) K,
) error {
	if err := readings.Create(ctx, layout, splits...); err != nil && !errors.Is(err, kv.ErrExists) {
		return err
	}
	batch := readings.Batch()
	for minute := range *minutes {
		next, at := time.After(*pace), last.Add(time.Duration(minute+1-*minutes)*time.Minute)
		for sensor := range sensors {
			celsius := 15 + float64(sensor%10) + 3*math.Sin(float64(minute)/10)
			batch.Put(key(name(sensor), at), reading{math.Round(10*celsius) / 10})
		}
		if err := batch.Apply(ctx); err != nil {
			return err
		}
		<-next
	}
	fmt.Printf("wrote %d readings to %s\n", sensors**minutes, readings.Name())
	return nil
}

func summarize[K any](ctx context.Context, what string, readings kv.Selection[K, reading]) error {
	count, sum := 0, 0.0
	for entry, err := range readings.Scan(ctx) {
		if err != nil {
			return err
		}
		count, sum = count+1, sum+entry.Value.Celsius
	}
	fmt.Printf("%s: %d readings, mean %.1f\n", what, count, sum/float64(count))
	return nil
}
