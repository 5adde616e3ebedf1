package daemon

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// metrics are of this node alone, so that a sum over the nodes counts nothing twice.
func (s *site) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{s})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct{ *site }

// Describe declares nothing, since the store's metrics come only while it answers.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("brasa_"+name, help, nil, nil), kind, value)
	}
	gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, value) }
	one := map[bool]float64{true: 1}

	v := viewOf(c.node.Status())
	gauge("ready", "Whether the node has joined and is not draining.", one[c.ready.Load()])
	gauge("coordinator", "Whether the node is the coordinator.", one[v.Coordinator])
	gauge("members", "Nodes that this one knows as members.", float64(len(c.node.Roster())))
	gauge("slots", "Tasks that can run at once.", float64(v.Slots))
	gauge("programs", "Programs that have an executor here.", float64(v.Programs))
	gauge("tasks_running", "Tasks that run now.", float64(v.Running))
	gauge("tasks_queued", "Tasks that wait for a slot.", float64(v.Queued))
	emit(prometheus.CounterValue, "tasks_started_total", "Tasks that were given a slot.", float64(c.node.TasksStarted()))

	report := c.ownReport()
	if report == nil {
		return
	}
	var led proto.ReplicaReport
	var leaders, leaderless, lag float64
	for _, r := range report.Replicas {
		if r.ID == proto.DirectoryShard {
			continue
		}
		leaderless, lag = leaderless+one[r.Leader == 0], max(lag, float64(r.Commit-min(r.Applied, r.Commit)))
		if r.Leader == report.ID {
			leaders++
			led.Keys, led.Bytes, led.Reads, led.Writes = led.Keys+r.Keys, led.Bytes+r.Bytes, led.Reads+r.Reads, led.Writes+r.Writes
		}
	}
	gauge("store_replicas", "Replicas held.", float64(report.Held))
	gauge("store_leaders", "Shards led.", leaders)
	gauge("store_leaderless_replicas", "Replicas that know of no leader.", leaderless)
	gauge("store_apply_lag_entries", "The most committed entries that a replica has yet to apply.", lag)
	gauge("store_disk_bytes", "The size of the store's files.", float64(report.DiskBytes))
	gauge("store_keys", "Keys in the shards led, as last counted.", float64(led.Keys))
	gauge("store_bytes", "Bytes in the shards led, as last counted.", float64(led.Bytes))
	gauge("store_reads_per_second", "Keys read from the shards led, lately.", led.Reads)
	gauge("store_writes_per_second", "Keys written to the shards led, lately.", led.Writes)
}

// ownReport returns nil unless the node is a member of the store, and that answers.
func (s *site) ownReport() *proto.Report {
	if s.store == nil {
		return nil
	}
	self, m := s.store.View()
	if m == nil || m.Node(self) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), askWait)
	defer cancel()
	report, _ := s.router.Report(ctx, m.Node(self).Contact, proto.Survey{})
	return report
}
