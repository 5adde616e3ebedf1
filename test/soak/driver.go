package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"syscall"

	"github.com/brasa-engine/brasa"
)

// An outcome is a driver's report on a job.
type outcome struct {
	Err   string
	Wrong bool
	Tasks brasa.TaskCounts
}

// serve prints an empty outcome when it is ready, and then one for each seed that it reads.
func serve(ctx context.Context, e *brasa.Engine) error {
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() { // for the life of the process, since closing the engine may hang too
		for range quit {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		}
	}()

	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for o := (outcome{}); ; {
		if err := out.Encode(o); err != nil {
			return err
		}
		var seed uint64
		if err := in.Decode(&seed); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		before := e.Tasks()
		err := jobOf(seed).run(ctx, e, seed)
		if o = (outcome{Tasks: addTasks(e.Tasks(), before, -1)}); err != nil {
			o.Err, o.Wrong = err.Error(), !gaveUp.MatchString(err.Error())
		}
	}
}

// gaveUp matches the errors with which the engine ends a job that met too many faults. Any other
// counts as a wrong answer: a corrupt row, for one, shows as a panic in a task.
var gaveUp = regexp.MustCompile(`died: was killed by SIGKILL|every worker that ran the task was lost|` +
	`reading the shuffle of|has had no node to run tasks`)

func addTasks(a, b brasa.TaskCounts, sign int) brasa.TaskCounts {
	return brasa.TaskCounts{
		Launched: a.Launched + sign*b.Launched, Backups: a.Backups + sign*b.Backups,
		Failed: a.Failed + sign*b.Failed, Recomputed: a.Recomputed + sign*b.Recomputed,
	}
}
