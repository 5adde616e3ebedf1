package brasa_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/brasa-engine/brasa"
)

// An apiSink notes the driver's calls, and asks its hook before each step.
type apiSink struct {
	hook  func(step string) error
	calls []string
}

func (s *apiSink) note(step string, detail any) error {
	s.calls = append(s.calls, fmt.Sprint(step, " ", detail))
	return s.hook(step)
}

func (s *apiSink) Begin(_ context.Context, partitions int) error { return s.note("Begin", partitions) }
func (s *apiSink) Commit(_ context.Context, all []string) error  { return s.note("Commit", all) }
func (s *apiSink) Abort(ctx context.Context) error               { return s.note("Abort", ctx.Err()) }

func (s *apiSink) Write(_ *brasa.Task, rows iter.Seq[int]) (string, error) {
	return fmt.Sprint(slices.Collect(rows)), s.hook("Write")
}

func TestASinkIsCommittedOrAborted(t *testing.T) {
	const begin, commit, abort = "Begin 2", "Commit [[0] [1]]", "Abort <nil>"
	for _, c := range []struct {
		step, how string
		calls     []string
		err       error
	}{
		{"none", "fails", []string{begin, commit}, nil},
		{"Begin", "fails", []string{begin}, errAPIUser},
		{"Begin", "cancels", []string{begin, abort}, context.Canceled},
		{"Write", "fails", []string{begin, abort}, errAPIUser},
		{"Write", "panics", []string{begin, abort}, errAPIUser},
		{"Write", "cancels", []string{begin, abort}, context.Canceled},
		{"Commit", "fails", []string{begin, commit, abort}, errAPIUser},
		{"Commit", "panics", []string{begin, commit, abort}, errAPIUser},
	} {
		t.Run(c.step+" "+c.how, func(t *testing.T) {
			ctx, e := apiOpen(t)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			sink := &apiSink{hook: func(step string) error {
				switch {
				case step != c.step:
				case c.how == "fails":
					return errAPIUser
				case c.how == "panics":
					panic(errAPIUser)
				default:
					cancel()
				}
				return nil
			}}
			apiIs(t, e.Range(2, 2).Write(ctx, sink), c.err)
			apiEqual(t, "calls", sink.calls, c.calls)
		})
	}
}

func TestAFailedAbortIsReportedWithItsCause(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		ctx, e := apiOpen(t)
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		err := e.Range(2, 2).Write(ctx, &apiSink{hook: func(step string) error {
			switch {
			case step == "Abort":
				return fmt.Errorf("rows are still staged (cancelled: %v)", cancelled)
			case step == "Write" && cancelled:
				cancel(errAPIUser)
			case step == "Write":
				return errAPIUser
			}
			return nil
		}})
		apiIs(t, err, errAPIUser)
		apiSays(t, err, fmt.Sprintf("still staged (cancelled: %v)", cancelled))
	}
}
