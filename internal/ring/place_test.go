package ring

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// A cluster is nodes and sets that are placed again after each change.
type cluster struct {
	testing.TB
	rng   *rand.Rand
	nodes []Node
	sets  []Set
}

func seeds(n uint64) uint64 {
	if testing.Short() {
		return n / 8
	}
	return n
}

func newCluster(t testing.TB, seed uint64, nodes int) *cluster {
	c := &cluster{TB: t, rng: rand.New(rand.NewPCG(seed, 1))}
	for range nodes {
		c.join(1, "")
	}
	return c
}

func (c *cluster) join(weight float64, zone string) uint32 {
	c.nodes = append(c.nodes, Node{c.rng.Uint32(), weight, zone})
	return c.nodes[len(c.nodes)-1].ID
}

func (c *cluster) create(sets, shards, replicas int) {
	for range sets {
		set := Set{Replicas: replicas}
		for range shards {
			set.Shards = append(set.Shards, Shard{ID: c.rng.Uint64()})
		}
		c.sets = append(c.sets, set)
	}
}

// place checks what must always hold, and returns how many replicas each node was sent.
func (c *cluster) place() (sent map[uint32]int, total int) {
	c.Helper()
	placed := Place(c.nodes, c.sets)
	sent = map[uint32]int{}
	for s, set := range c.sets {
		for i, holders := range placed[s] {
			if n := len(slices.Compact(slices.Sorted(slices.Values(holders)))); n != len(holders) || n != min(set.Replicas, len(c.nodes)) {
				c.Fatalf("holders %v for %d replicas on %d nodes", holders, set.Replicas, len(c.nodes))
			}
			for _, id := range holders {
				if old := set.Shards[i].Holders; len(old) > 0 && !slices.Contains(old, id) {
					sent[id]++
					total++
				}
			}
			set.Shards[i].Holders = holders
		}
	}
	c.rng.Shuffle(len(c.nodes), reflect.Swapper(c.nodes))
	if again := Place(c.nodes, c.sets); !reflect.DeepEqual(again, placed) {
		c.Fatalf("placed again:\n%v\n%v", placed, again)
	}
	return sent, total
}

// count returns by node how many shards have it among their first holders.
func count(first int, sets ...Set) map[uint32]int {
	counts := map[uint32]int{}
	for _, set := range sets {
		for _, shard := range set.Shards {
			for _, id := range shard.Holders[:min(first, len(shard.Holders))] {
				counts[id]++
			}
		}
	}
	return counts
}

// even checks that the nodes' replicas and leaders are the mean, rounded, or within a part of it.
func (c *cluster) even(part float64, sets ...Set) {
	c.Helper()
	for _, first := range []int{1, 99} {
		counts, mean := count(first, sets...), 0.0
		for _, n := range counts {
			mean += float64(n) / float64(len(c.nodes))
		}
		off := 0.999 + part*mean
		if first == 1 && len(sets) > 1 {
			off++ // leaders follow the replicas, which are rounded already
		}
		for _, node := range c.nodes {
			if math.Abs(float64(counts[node.ID])-mean) >= off {
				c.Fatalf("%d nodes, first %d holders: %d against a mean of %.2f", len(c.nodes), first, counts[node.ID], mean)
			}
		}
	}
}

func TestJoinsMoveOnlyToTheNewNode(t *testing.T) {
	for _, shape := range []struct{ large, small int }{{1, 0}, {1, 1}, {3, 1}, {0, 50}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			for seed := range seeds(4) {
				c := newCluster(t, seed, 1)
				c.create(shape.small, 1, 3)
				c.create(shape.large, 64, 3)
				c.place()
				for len(c.nodes) < 30 {
					id := c.join(1, "")
					sent, total := c.place()
					if sent[id] != total {
						t.Errorf("seed %d, node %d: %d replicas moved between old nodes", seed, len(c.nodes), total-sent[id])
					}
					limit := map[int]float64{4: 0.27, 11: 0.10}[len(c.nodes)]
					if moved := float64(total) / float64(3*(64*shape.large+shape.small)); limit > 0 && moved > limit {
						t.Errorf("seed %d, node %d: %.3f of the replicas moved", seed, len(c.nodes), moved)
					}
					for _, set := range c.sets {
						c.even(0, set)
					}
					c.even(0.1, c.sets...)
				}
			}
		})
	}
}

func TestLeavingMovesItsOwnReplicas(t *testing.T) {
	for seed := range seeds(10) {
		c := newCluster(t, seed, 30)
		c.create(1, 64, 3)
		c.place()
		for len(c.nodes) > 3 {
			held := count(3, c.sets...)[c.nodes[0].ID]
			c.nodes = c.nodes[1:]
			if _, total := c.place(); total != held {
				t.Errorf("seed %d, down to %d nodes: %d moves for %d replicas", seed, len(c.nodes), total, held)
			}
			c.even(0, c.sets...)
		}
	}
}

func TestSetsComeAndGoQuietly(t *testing.T) {
	for seed := range seeds(8) {
		c := newCluster(t, seed, 4+int(seed))
		moved := 0
		for range 30 {
			c.create(1, []int{1, 1, 4, 64}[c.rng.IntN(4)], 1+c.rng.IntN(3))
			_, total := c.place()
			moved += total
			c.even(0.1, c.sets...)
		}
		if moved > 2 {
			t.Errorf("seed %d: making 30 sets moved %d replicas", seed, moved)
		}
		for len(c.sets) > 1 {
			i := c.rng.IntN(len(c.sets))
			c.sets = slices.Delete(c.sets, i, i+1)
			if _, total := c.place(); total > len(c.nodes)/2+1 {
				t.Errorf("seed %d: dropping a set moved %d replicas", seed, total)
			}
		}
	}
}

func TestWeights(t *testing.T) {
	c := newCluster(t, 1, 0)
	want := map[uint32]int{c.join(1, ""): 20, c.join(0, ""): 20, c.join(math.NaN(), ""): 20, c.join(2, ""): 40, c.join(0.5, ""): 10}
	want[c.join(math.Inf(1), "")] = 55 // a node holds each shard once at most
	c.create(1, 55, 3)
	c.place()
	if got := count(3, c.sets...); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRandomChangesKeepZonesAndQuotas(t *testing.T) {
	for seed := range seeds(40) {
		c := newCluster(t, seed, 0)
		for range 25 {
			switch roll := c.rng.IntN(8); {
			case roll < 4:
				c.join(float64(1+c.rng.IntN(3)), fmt.Sprint(c.rng.Uint64N(1+seed%5)))
			case roll < 5 && len(c.nodes) > 0:
				c.nodes = c.nodes[1:]
			case roll < 6 && len(c.sets) > 0:
				c.sets[0].Replicas = 1 + c.rng.IntN(5)
			default:
				c.create(1, c.rng.IntN(40), 1+c.rng.IntN(5))
			}
			c.place()
			for _, set := range c.sets {
				c.checkZones(set)
				counts, rule := count(99, set), newRule(c.nodes, min(set.Replicas, len(c.nodes)))
				for i, node := range c.nodes {
					if share := rule.chance[i] * float64(len(set.Shards)); math.Abs(float64(counts[node.ID])-share) > 0.9999 {
						t.Fatalf("seed %d: a node has %d for a share of %.2f", seed, counts[node.ID], share)
					}
				}
			}
		}
	}
}

// checkZones fails if a shard has two more replicas in one zone than in another that has room.
func (c *cluster) checkZones(set Set) {
	for _, shard := range set.Shards {
		in, most := map[string]int{}, 0
		for _, node := range c.nodes {
			if slices.Contains(shard.Holders, node.ID) {
				in[node.Zone]++
				most = max(most, in[node.Zone])
			}
		}
		for _, node := range c.nodes {
			if !slices.Contains(shard.Holders, node.ID) && in[node.Zone] < most-1 {
				c.Fatalf("replicas by zone %v, on %v", in, c.nodes)
			}
		}
	}
}

func BenchmarkPlace(b *testing.B) {
	for _, sets := range []int{1, 64, 4096} {
		c := newCluster(b, 1, 100)
		c.create(sets, 4096/sets, 3)
		run := func(name string) {
			b.Run(fmt.Sprintf("%d sets/%s", sets, name), func(b *testing.B) {
				for b.Loop() {
					Place(c.nodes, c.sets)
				}
			})
			c.place()
		}
		run("new")
		run("settled")
		c.join(1, "")
		run("join")
		c.nodes = c.nodes[1:]
		run("leave")
	}
}
