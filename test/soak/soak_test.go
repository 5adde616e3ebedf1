package main

import (
	"runtime"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/test/soak/testbed"
)

func TestJobsSurviveFaults(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("runs a cluster of Linux processes")
	}
	c := defaults
	c.jobs, c.seed, c.heartbeat = 16, 1, c.heartbeat/2
	if err := testbed.CanIsolate(); err != nil {
		t.Log("without partitions:", err)
		c.partitions = false
	}
	if err := soak(t.Context(), c, t.Output()); err != nil {
		t.Fatal(err)
	}
}

// A job that fails here is at fault itself, whatever the cluster does.
func TestLongJobsAreRightInOneProcess(t *testing.T) {
	e, err := brasa.Open(t.Context(), brasa.Workers(0))
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for seed := range uint64(12) {
		if j := jobOf(seed); j.name != "model" {
			if err := j.run(t.Context(), e, seed); err != nil {
				t.Errorf("%s: %v", j.name, err)
			}
		}
	}
}
