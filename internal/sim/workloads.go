package sim

import (
	"errors"
	"time"

	"github.com/brasa-engine/brasa/internal/plan"
)

// Loop runs jobs one after another, and returns the time that they took.
func (c *Cluster) Loop(jobs int, root func(i int) *plan.Node) (took time.Duration, err error) {
	first := len(c.jobs)
	var next func()
	next = func() {
		if i := len(c.jobs) - first; i < jobs {
			c.Submit(root(i), next)
		}
	}
	next()
	err = c.Run()
	for _, j := range c.jobs[first:] {
		took, err = took+j.Took, errors.Join(err, j.Err)
	}
	return took, err
}

// MapReduce books a job of one shuffle, whose input has three replicas of each partition,
// and the loss of some workers. The losses are spread over the time that the job would take
// without them, of which the map and the reduce tasks take half each.
func (c *Cluster) MapReduce(maps, reduces, losses int) *Job {
	const mapCost = time.Second
	slots := c.Workers * c.Slots
	waves := func(tasks int) time.Duration { return time.Duration((tasks + slots - 1) / slots) }
	half := mapCost * waves(maps)

	var p Plans
	names := make([]string, c.Workers+2)
	for i := range names {
		names[i] = Host(i % c.Workers)
	}
	source := p.Source(maps, mapCost)
	for range maps {
		source.Hosts = append(source.Hosts, names[c.random.IntN(c.Workers):][:3])
	}
	for i, worker := range c.random.Perm(c.Workers)[:losses] {
		c.After(2*half*time.Duration(2*i+1)/time.Duration(2*losses), c.workers[worker].Die)
	}
	return c.Submit(p.Map(p.Shuffle(source, maps, reduces), half/waves(reduces)), nil)
}

// Stragglers is an experiment with backup tasks on four workers of one slot each.
type Stragglers struct {
	// Jobs of Tasks tasks, each of which takes Cost, run one after another.
	Jobs, Tasks int
	Cost        time.Duration
	// Cached jobs read a cache that was filled before. A fetch adds a tenth to a task.
	Cached bool
	// Slowdown is that of one worker.
	Slowdown, Noise float64
}

// Measure runs the experiment with several seeds. It returns how many times faster the jobs
// are with backups than without, and the backups as a fraction of the other tasks.
func (e Stragglers) Measure(seeds int) (speedup, extra float64, err error) {
	var with, without time.Duration
	backups := 0
	for seed := range uint64(seeds) {
		on, n, errOn := e.run(Config{Seed: seed})
		off, _, errOff := e.run(Config{Seed: seed, NoBackups: true})
		with, without, backups, err = with+on, without+off, backups+n, errors.Join(err, errOn, errOff)
	}
	return float64(without) / float64(with), float64(backups) / float64(seeds*e.Jobs*e.Tasks), err
}

func (e Stragglers) run(config Config) (took time.Duration, backups int, err error) {
	config.Workers, config.Slots, config.Noise = 4, 1, e.Noise
	c := New(config)
	var p Plans
	data := p.Source(e.Tasks, 0)
	root := func(int) *plan.Node { return p.Map(data, e.Cost) }
	if e.Cached {
		data = p.Cache(data, e.Cost/10)
		if _, err := c.Loop(1, func(int) *plan.Node { return p.Map(data, 0) }); err != nil {
			return 0, 0, err
		}
	}
	c.workers[config.Seed%4].Slowdown = e.Slowdown
	took, err = c.Loop(e.Jobs, root)
	return took, c.Scheduler.Stats().Backups, err
}
