package slurm

import "testing"

func TestANodeFollowsItsGrant(t *testing.T) {
	const machine = 64 << 30
	for _, c := range []struct {
		perNode, perCPU string
		want            int64
	}{{"4096", "", 2 << 30}, {"", "1024", 3 << 30}, {"0", "", machine / 2}, {"", "", machine / 2}, {"1000000", "", machine / 2}} {
		env := map[string]string{"SLURM_CPUS_ON_NODE": "6", "SLURM_MEM_PER_NODE": c.perNode, "SLURM_MEM_PER_CPU": c.perCPU}
		if slots, memory := granted(func(name string) string { return env[name] }, machine); slots != 6 || memory != c.want {
			t.Errorf("%v: %d slots and %d bytes, want 6 and %d", env, slots, memory, c.want)
		}
	}
}
