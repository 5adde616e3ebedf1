package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func revision(rev int64, job int, state string, packed []byte) *Run {
	return &Run{
		Program: Program{ID: "p", Rev: rev, State: Running},
		Jobs:    []*Job{{ID: job, Rev: rev, State: state}},
		Events:  []Event{{Rev: rev, Kind: Output, Text: fmt.Sprint(rev)}},
		Batches: []Batch{{job, rev, packed}},
	}
}

func TestCopyCatchesUpFromAnyRevision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var whole, copied Run
	for rev := int64(1); rev <= 500; rev++ {
		whole.Merge(revision(rev, 1+random.IntN(20), Done, Task{Index: int(rev)}.Pack(nil)))
		if random.IntN(9) == 0 || rev == 500 {
			copied.Merge(whole.Since(random.Int64N(copied.Rev+1), AllJobs)) // it may overlap
		}
	}
	if diff := cmp.Diff(whole.Since(0, AllJobs), copied.Since(0, AllJobs)); diff != "" || len(whole.Batches) != 500 || len(whole.Events) != maxEvents {
		t.Errorf("%d batches and %d events; the copy differs by %s", len(whole.Batches), len(whole.Events), diff)
	}
}

func TestRunIsBounded(t *testing.T) {
	var run Run
	run.Merge(revision(1, 1, Running, nil))
	run.Tell(Event{Kind: Advice})
	large := make([]byte, 1<<20)
	for job := 2; job <= maxJobs+50; job++ {
		run.Merge(revision(int64(job), job, Done, large))
	}
	_, tasks, _ := run.weights()
	if len(run.Jobs) != maxJobs || run.Jobs[0].ID != 1 || run.Jobs[1].ID != 52 || tasks > maxWeight/2 || len(run.Batches) != 15 {
		t.Errorf("kept %d jobs from %d and %d on, and %d batches of %d bytes", len(run.Jobs), run.Jobs[0].ID, run.Jobs[1].ID, len(run.Batches), tasks)
	}
	if run.Events[0].Kind != Advice {
		t.Error("output has pushed out the advice")
	}
}

func TestArchiveForgetsOnlyWhatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Archive
		a.Merge(&Run{Program: Program{ID: "long", Rev: 1, State: Running}})
		for i := range maxPrograms + 5 {
			a.Merge(&Run{Program: Program{ID: fmt.Sprint(i), Rev: 1, State: Done}})
		}
		if list := a.Programs(); len(list) != maxPrograms+1 || list[0].State != Running || list[1].ID != "5" {
			t.Errorf("kept %d programs, from %v", len(list), list[:2])
		}
		time.Sleep(silence + time.Second)
		if state := a.Run(Query{ID: "long"}).State; state != Lost {
			t.Errorf("a silent program is %s", state)
		}
	})
}

func TestRows(t *testing.T) {
	packed := Task{1, 2, 3, 1 << 40, 5, Backup, Killed, 8, 9}.Pack(Task{}.Pack(nil))
	want := "[[0,0,0,0,0,0,0,0,0],[1,2,3,1099511627776,5,2,3,8,9]]"
	if got := string(Rows(nil, []Batch{{}, {Packed: packed}})); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for size := range packed {
		if text := Rows(nil, []Batch{{Packed: packed[:size]}}); !json.Valid(text) {
			t.Errorf("the first %d bytes give %s", size, text)
		}
	}
}
