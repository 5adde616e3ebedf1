package recorder

import (
	"fmt"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/internal/plan"
)

// Advice is given only where following it could be noticed.
const (
	// A hot partition has at least hotBytes, and hotTimes the mean of the others.
	hotBytes = 4 << 20
	hotTimes = 5
	// heavySpill is of one stage.
	heavySpill = 16 << 20
	// worthCaching is the least that each of two stages must have taken.
	worthCaching history.Micros = 100_000

	maxAdvice   = 100
	maxComputed = 1 << 14
)

type advisor struct {
	given    map[string]bool // by title
	computed map[plan.ID]use
}

// A use is a stage that computed a dataset.
type use struct {
	history.Step
	shuffles bool
	busy     history.Micros
}

func (r *Recorder) advise(j *job, title, text string) {
	if given := r.advisor.given; !given[title] && len(given) < maxAdvice {
		given[title] = true
		r.next.Advised++
		r.Tell(history.Event{Kind: history.Advice, Job: j.ID, Title: title, Text: text}, NoWorker)
	}
}

// complete looks at a stage whose tasks are all done. n is the node that it ends in.
func (r *Recorder) complete(j *job, index int, n *plan.Node) {
	stage, name := &j.Stages[index], call(step(n))
	if n.Kind == plan.Shuffle {
		stage.Skew = skew(r.sizes(n))
	}
	if s := stage.Skew; s != nil && n.Gathered() && s.Parts > 1 && s.Largest >= hotBytes &&
		s.Largest*int64(s.Parts-1) >= hotTimes*(s.Total-s.Largest) {
		r.advise(j, "One key seems hot in "+name, fmt.Sprintf(
			"One of %d partitions has %d%% of the shuffle, %s. More partitions will not split a key. Count by key to find it. "+
				"Then filter it out if it is an empty or default value, or use ReduceByKey or AggregateByKey, which combine before the shuffle.",
			s.Parts, 100*s.Largest/s.Total, host.FormatSize(s.Largest)))
	}
	if stage.Spilled >= heavySpill {
		r.advise(j, "Heavy spilling in "+name, fmt.Sprintf(
			"The stage wrote %s to disk for lack of memory. Raise --memory, drop fields and rows before the shuffle, "+
				"or Unpersist caches that are no longer needed.", host.FormatSize(stage.Spilled)))
	}
	if stage.Busy >= worthCaching && (n.Kind == plan.Shuffle || stage.Tasks == n.Parts) {
		r.noteComputed(j, n, use{step(n), n.Kind == plan.Shuffle, stage.Busy})
	}
}

// noteComputed advises caching the last dataset of n's stage that another stage has computed too.
func (r *Recorder) noteComputed(j *job, n *plan.Node, now use) {
	computed := r.advisor.computed
	if len(computed) > maxComputed {
		clear(computed)
	}
	var twice *plan.Node
	plan.Stage(n, func(*plan.Node) bool { return true }, func(part *plan.Node) {
		if part == n || part.Kind != plan.Narrow || part.Name == "Range" || part.Name == "Slice" || sameCall(step(part), now.Step) {
			return
		}
		// A call that samples its input before it shuffles is the engine's own doing.
		if before, ok := computed[part.ID]; !ok {
			computed[part.ID] = now
		} else if !sameCall(before.Step, now.Step) || before.shuffles == now.shuffles {
			twice = part
		}
	})
	if twice != nil {
		r.advise(j, call(step(twice))+" was computed twice", fmt.Sprintf(
			"It is not cached, so it ran for %s and again for %s. If it is costly, call Cache on it.",
			call(computed[twice.ID].Step), call(now.Step)))
	}
}
