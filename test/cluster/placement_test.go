//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// placed is a source that has a partition at each of its addresses. A row is the node that read it.
type placed struct{ addresses []string }

func (p placed) Partitions(context.Context) (int, error) { return len(p.addresses), nil }
func (p placed) Locations(part int) []string             { return p.addresses[part : part+1] }

func (placed) Read(_ *brasa.Task, emit func(int)) error {
	emit(brasatest.Node())
	return nil
}

func (r rig) placedOn(nodes ...int) brasa.Dataset[int] {
	var source placed
	for _, node := range nodes {
		source.addresses = append(source.addresses, r.Address(node))
	}
	return r.e.Read[int](source)
}

func TestASourceIsReadWhereItSaysItIs(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	for _, nodes := range [][]int{{2, 1, 0}, {1, 2, 0}, {2}, {2}, {1, 0}} {
		same(t, "nodes", collect(t, r.placedOn(nodes...)), nodes)
	}
	equal(t, "rows from a host that is no node", len(collect(t, r.e.Read[int](placed{[]string{"elsewhere"}}))), 1)
}

func TestACachedPartitionIsReadWhereItIsUnlessThatNodeIsBusy(t *testing.T) {
	long(t)
	t.Parallel()
	r := start(t, 3)
	rows := traced(r.b, "source", r.e.Range(100, 1)).Cache()
	collect(t, rows)
	holder := r.b.visits("source")[0].node
	for range 6 {
		collect(t, traced(r.b, "near", rows))
	}
	same(t, "nodes that read it", r.b.visits("near").nodes(), []int{holder})

	wait := collecting(t, gated(r.b, "busy", 0, r.placedOn(holder)))
	r.b.await(t, "busy", 1)
	same(t, "rows", collect(t, traced(r.b, "far", rows)), numbers(100))
	equal(t, "reads on the busy node", len(r.b.visits("far").on(holder)), 0)
	equal(t, "times it was computed", len(r.b.visits("source")), 1)
	r.b.open("busy")
	wait()
}

// inBothModes runs a test with two slots, in this process and on a cluster.
func inBothModes(t *testing.T, test func(*testing.T, *brasa.Engine), options ...brasa.Option) {
	t.Parallel()
	t.Run("in process", func(t *testing.T) { test(t, inProcess(t, append(options, brasa.Slots(2))...)) })
	t.Run("cluster", func(t *testing.T) { test(t, start(t, 2, options...).e) })
}

// streamed returns the rows as All gives them, which runs one task for each partition.
func streamed[T any](t *testing.T, d brasa.Dataset[T]) (rows []T) {
	t.Helper()
	for row, err := range d.All(bounded(t)) {
		succeed(t, err)
		rows = append(rows, row)
	}
	return rows
}

func TestSmallPartitionsShareTasks(t *testing.T) {
	inBothModes(t, func(t *testing.T, e *brasa.Engine) {
		const parts = 200
		rows := e.Range(1000, 2).KeyBy(func(i int) int { return i % 300 }).ShufflePartitions(parts).ReduceByKey(add).Values()
		got := collect(t, rows)
		if tasks := e.Tasks().Launched; tasks > parts/10 {
			t.Errorf("%d tiny partitions took %d tasks", parts, tasks)
		}
		n, err := rows.Partitions(t.Context())
		succeed(t, err)
		equal(t, "partitions", n, parts)
		same(t, "rows", got, streamed(t, rows))
	})
}

func TestASkewedPartitionIsSplit(t *testing.T) {
	long(t)
	const n = 200_000
	key := func(i int) int {
		if i%100 == 50 {
			return i % 97
		}
		return 0 // the hot key, which has the first row and the last
	}
	shapes := map[string]func(e *brasa.Engine) brasa.Dataset[int]{
		"a join": func(e *brasa.Engine) brasa.Dataset[int] {
			names := e.Range(97, 2).KeyBy(func(i int) int { return i })
			return e.Range(n, 4).KeyBy(key).Join(names, func(_, i, _ int) int { return i }).Values()
		},
		"PartitionBy": func(e *brasa.Engine) brasa.Dataset[int] {
			return e.Range(n, 4).KeyBy(key).PartitionBy(brasa.NewPartitioner(4, func(k int) int { return k % 4 })).Values()
		},
	}
	inBothModes(t, func(t *testing.T, e *brasa.Engine) {
		for name, shape := range shapes {
			t.Run(name, func(t *testing.T) {
				b, rows := board(t.TempDir()), shape(e)
				// Only a second task can reach the hot key's last row while the first one waits.
				got := collect(t, rows.TryMap(func(i int) (int, error) {
					switch i {
					case n - 1:
						b.open("last row")
					case 0:
						ctx, cancel := context.WithTimeout(context.Background(), hang/2)
						defer cancel()
						if err := b.wait(ctx, "last row"); err != nil {
							return 0, fmt.Errorf("one task has all of the hot key: %w", err)
						}
					}
					return i, nil
				}))
				same(t, "rows", got, streamed(t, rows))
				same(t, "sorted rows", sorted(got), numbers(n))
			})
		}
	}, brasa.BroadcastLimit(-1))
}
