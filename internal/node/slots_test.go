package node

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// Each program keeps as many Starts at the node as it has slots, as a driver does.
func TestSlotTimeIsSharedEvenly(t *testing.T) {
	for _, count := range []int{1, 2, 6} {
		synctest.Test(t, func(t *testing.T) {
			s := slots{free: count}
			var task int64
			start := func(p *share) {
				task++
				s.submit(p, rpc.Frame{Kind: rpc.Start, Task: task})
			}
			lengths, got := map[*share]time.Duration{}, map[*share]int{}
			run := func(ticks int, arrivals ...time.Duration) {
				for _, length := range arrivals {
					p := s.add(rpc.NewOutbox())
					lengths[p] = length
					for range count + 1 {
						start(p)
					}
				}
				clear(got)
				for range ticks {
					time.Sleep(time.Second)
					if s.free != 0 {
						t.Fatalf("%d of %d slots are idle", s.free, count)
					}
					for _, p := range s.shares {
						got[p] += len(p.running)
					}
					for _, p := range s.shares {
						for len(p.running) > 0 && time.Since(p.running[0].since) >= lengths[p] {
							s.end(p, p.running[0].task)
							start(p)
						}
					}
				}
			}
			run(1000, 3*time.Second)
			run(900, time.Second, 10*time.Second)
			for p, seconds := range got {
				if want := 300 * count; seconds < want*9/10 || seconds > want*11/10 {
					t.Errorf("of %d slots, tasks of %v got %d seconds, want about %d", count, lengths[p], seconds, want)
				}
			}
		})
	}
}

func TestEachExitNeedsItsResume(t *testing.T) {
	s := slots{free: 1}
	p := s.add(rpc.NewOutbox())
	s.void(p, rpc.NewOutbox())
	s.void(p, rpc.NewOutbox())
	for want := range 2 {
		s.submit(p, rpc.Frame{Kind: rpc.Resume})
		s.submit(p, rpc.Frame{Kind: rpc.Start})
		if running, _ := s.tasks(p); running != want {
			t.Errorf("%d tasks run after %d of 2 Resumes", running, want+1)
		}
	}
}
