// Package scale sizes a Kubernetes Deployment of compute nodes to the tasks that drivers report.
//
// What must always hold:
//
//   - It reads and changes the scale of one Deployment, at the API server that the pod's
//     environment names, and calls nothing else.
//   - It removes a pod only after it has itself seen it spare for a whole Config.Idle.
//   - The last pod stays while a program has shuffles or caches.
package scale

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

const (
	// DefaultIdle is the usual Config.Idle.
	DefaultIdle = time.Minute

	// A program that is silent for this long has gone.
	demandLife = 6 * rpc.DemandInterval
	// recheck is how soon a change that somebody else made is noticed.
	recheck = 30 * time.Second
	// retryPause follows a failed call.
	retryPause = 5 * time.Second
)

// Config describes what is scaled.
type Config struct {
	// Deployment is in the namespace of this pod. Without one, nothing is scaled.
	Deployment string
	// Min and Max bound the pods, each of which has Slots.
	Min, Max, Slots int
	// Idle is how long a pod must have been spare before it goes.
	Idle time.Duration
}

// A Scaler is safe for concurrent use.
type Scaler struct {
	config Config
	api    *api
	log    *slog.Logger

	mu      sync.Mutex
	demands map[string]demand // by program
}

type demand struct {
	rpc.Demand
	at time.Time
}

// New returns a Scaler that uses the pod's service account.
func New(c Config, log *slog.Logger) (*Scaler, error) { return newScaler(c, accountDir, log) }

func newScaler(c Config, account string, log *slog.Logger) (*Scaler, error) {
	if c.Max < 1 || c.Slots < 1 || c.Min < 0 || c.Min > c.Max {
		return nil, errors.New("--scale needs --scale-slots, and a --scale-max that is no less than --scale-min")
	}
	api, err := newAPI(account, c.Deployment)
	return &Scaler{config: c, api: api, log: log, demands: map[string]demand{}}, err
}

// Serve answers a Demand call.
func (s *Scaler) Serve(stream *rpc.Stream, d rpc.Demand) error {
	s.note(d, time.Now())
	return stream.Put(true)
}

func (s *Scaler) note(d rpc.Demand, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.demands[d.Program] = demand{d, now}
}

// wanted returns the pods that would give every task a slot, beside fixed ones that are always there.
func (s *Scaler) wanted(now time.Time, fixed int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.demands, func(_ string, d demand) bool { return now.Sub(d.at) > demandLife })
	tasks, least := 0, s.config.Min
	for _, d := range s.demands {
		if tasks += d.Tasks; d.Holds && fixed == 0 {
			least = max(least, 1)
		}
	}
	return min(max((tasks-fixed+s.config.Slots-1)/s.config.Slots, least), s.config.Max)
}

// Run scales until ctx ends, whenever the node at self is the first of the members that can.
func (s *Scaler) Run(ctx context.Context, self string, members func() []rpc.Member) {
	defer s.api.client.CloseIdleConnections()
	var t *term
	for rpc.Sleep(ctx, rpc.DemandInterval) == nil {
		first, fixed, now := "", 0, time.Now()
		for _, m := range members() {
			if m.Ceiling > 0 && !m.Draining {
				if fixed += m.Slots; first == "" {
					first = m.Address
				}
			}
		}
		wanted := s.wanted(now, fixed)
		if first != self {
			t = nil
			continue
		}
		if t == nil {
			t = s.newTerm(now)
		}
		if err := s.step(ctx, t, now, wanted); err != nil && ctx.Err() == nil {
			s.log.Error("cannot scale the compute nodes", "error", err)
			_ = rpc.Sleep(ctx, retryPause)
		}
	}
}

// A term is a time in which one node does the scaling.
type term struct {
	wantedAt map[int]time.Time // when each number of pods was last wanted
	recent   [2]int            // the last that were
	pods     int
	checked  time.Time
}

// newTerm assumes that all pods were needed until now.
func (s *Scaler) newTerm(now time.Time) *term {
	return &term{wantedAt: map[int]time.Time{s.config.Max: now}}
}

func (s *Scaler) step(ctx context.Context, t *term, now time.Time, wanted int) error {
	// A backlog must last a second to be worth pods, unless there is none to work it off.
	least := max(min(wanted, t.recent[0], t.recent[1]), min(wanted, 1), s.config.Min)
	t.recent, t.wantedAt[wanted] = [2]int{wanted, t.recent[0]}, now
	most := least
	for pods, at := range t.wantedAt {
		if now.Sub(at) <= s.config.Idle {
			most = max(most, pods)
		}
	}
	if least <= t.pods && t.pods <= most && now.Sub(t.checked) < recheck {
		return nil
	}
	pods, err := s.api.replicas(ctx)
	if err != nil {
		return err
	}
	next := min(max(pods, least), most)
	if next != pods {
		if err := s.api.setReplicas(ctx, next); err != nil {
			return err
		}
		s.log.Info("scaled the compute nodes", "from", pods, "to", next)
	}
	t.pods, t.checked = next, now
	return nil
}
