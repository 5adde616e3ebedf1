package work_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/brasa-engine/brasa/internal/work/worktest"
)

func TestFirstFailureOutlivesRecovery(t *testing.T) {
	env, _ := worktest.NewEnv(t, 0, 0)
	if err := worktest.Run(env, func() { env.Check(nil); env.Poll() }); err != nil {
		t.Fatal(err)
	}
	env.Stopped.Store(true)
	for _, task := range []func(){env.Poll, func() { env.Check(io.EOF) }} {
		if err := worktest.Run(env, func() { task(); t.Error("the task went on") }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
	}
}
