package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const fatalRound = 6

// A kmeansRun follows one run, and may kill a node in it.
type kmeansRun struct {
	event
	victim *testbed.Node // nil for a run without a loss
	// read has the partitions read before the kill, and held those that the victim read.
	read, held map[int]bool
	// again lists the reads from the kill on, or from when it would have been.
	again     []int
	lastRound time.Time
	struck    bool
}

func (r *kmeansRun) observe(e event) error {
	switch {
	case e.Kind == partitionRead && r.victim != nil && e.Node == r.victim.PID():
		r.read[e.Number], r.held[e.Number] = true, true
	case e.Kind == partitionRead && r.struck:
		r.again = append(r.again, e.Number)
	case e.Kind == partitionRead:
		r.read[e.Number] = true
	case e.Kind == roundEnded && e.Number < fatalRound-1:
		r.lastRound = time.Now()
	case e.Kind == roundEnded && e.Number == fatalRound-1:
		if r.struck = true; r.victim != nil {
			// A third of the way through, going by the round before: tasks are running and queued.
			time.Sleep(time.Since(r.lastRound) / 3)
			return r.victim.Kill()
		}
	}
	return nil
}

func (b *benchmark) loss(ctx context.Context) error {
	input := filepath.Join(b.data, "points")
	want, err := b.exampleAnswer(ctx, input)
	if err != nil {
		return err
	}
	var whole, harmed []*kmeansRun
	for range b.runs { // in turns, so that a drift of the machine's speed falls on both
		for _, victim := range []*testbed.Node{nil, b.victim()} {
			r := &kmeansRun{victim: victim, read: map[int]bool{}, held: map[int]bool{}}
			if r.event, err = b.watch(ctx, nil, []string{"kmeans", input}, r.observe); err != nil {
				return err
			}
			if !slices.EqualFunc(r.Values, want, func(x, y float64) bool { return math.Abs(x-y) < 1e-9 }) {
				return fmt.Errorf("the centres are %v, want %v", r.Values, want)
			}
			if victim == nil {
				whole = append(whole, r)
			} else if harmed, err = append(harmed, r), victim.Start(ctx); err != nil {
				return err
			}
		}
	}
	reportLoss(whole, harmed)
	return nil
}

// exampleAnswer runs examples/kmeans in one process, which also puts the input in the page cache.
func (b *benchmark) exampleAnswer(ctx context.Context, input string) (coordinates []float64, _ error) {
	binary, err := b.bed.Build(ctx, "./examples/kmeans")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, b.limit)
	defer cancel()
	p, err := b.bed.Driver([]string{"BRASA_CLUSTER="}, binary, input)
	for err == nil {
		var line string
		line, err = p.Line(ctx)
		for word := range strings.FieldsSeq(line) {
			x, err := strconv.ParseFloat(word, 64)
			if err != nil {
				return nil, err
			}
			coordinates = append(coordinates, x)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return coordinates, nil
}

func reportLoss(whole, harmed []*kmeansRun) {
	var calm []event
	var without, with []float64
	var all, held, lost, others, anyway int
	for i, r := range harmed {
		calm, without, with = append(calm, whole[i].event), append(without, whole[i].Seconds), append(with, r.Seconds)
		all, held, anyway = all+len(r.read), held+len(r.held), anyway+len(whole[i].again)
		for _, part := range r.again {
			if r.held[part] {
				lost++
			} else {
				others++
			}
		}
	}
	added := 100 * (median(with)/median(without) - 1)
	row("loss", "kmeans", fmt.Sprintf("%.2f s", median(without)), "")
	row("loss", fmt.Sprint("with SIGKILL of a node in iteration ", fatalRound),
		fmt.Sprintf("%.2f s, %+.0f%%", median(with), added), goal("at most +30%", added <= 30))
	row("loss", "partitions that the node held, in all runs", fmt.Sprintf("%d of %d", held, all), "")
	row("loss", "reads of those after the kill", fmt.Sprint(lost), goal("at most one each", lost <= held))
	row("loss", "reads of other partitions after the kill", fmt.Sprint(others), goal("none", others == 0))
	row("loss", "reads in the same iterations with no kill", fmt.Sprint(anyway), "")
	extraTasks("loss", calm)
}
