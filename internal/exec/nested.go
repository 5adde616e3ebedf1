package exec

import (
	"bytes"
	"context"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
)

// A task's goroutine has a profiler label, which the goroutines that it starts inherit, and
// which the runtime prints at the top of a stack.
const taskLabel = "brasa.task"

var (
	lastLabel atomic.Int64
	labelled  sync.Map // the labels of running tasks
)

func labelGoroutine() (done func()) {
	label := strconv.FormatInt(lastLabel.Add(1), 10)
	labelled.Store(label, nil)
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(taskLabel, label)))
	return func() {
		labelled.Delete(label)
		pprof.SetGoroutineLabels(context.Background())
	}
}

// InTask reports whether this goroutine is a running task's, or was started by one.
func InTask() bool {
	var buf [512]byte
	header, _, _ := bytes.Cut(buf[:runtime.Stack(buf[:], false)], []byte("\n"))
	_, rest, _ := bytes.Cut(header, []byte(taskLabel))
	digits := bytes.FieldsFunc(rest, func(r rune) bool { return r < '0' || r > '9' })
	if len(digits) == 0 {
		return false
	}
	_, running := labelled.Load(string(digits[0]))
	return running
}
