package host

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	const (
		disk = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
		v2   = disk + "30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		v1   = disk + "30 22 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n" +
			"31 22 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu\n" +
			"32 22 0:28 / /cg/memory rw - cgroup cgroup rw,memory\n"
		docker = "32 22 0:28 /docker/abc /cg/memory ro - cgroup cgroup rw,cpu,memory\n"
	)
	type files map[string]string
	for _, c := range []struct {
		name, groups, mounts string
		files                files
		want                 int64
	}{
		{"no proc", "", "", nil, unlimited},
		{"garbage", "0::/\n::\nx", " - cgroup2\n - \n", files{"memory.max": "1\n"}, unlimited},
		{"v2 without a limit", "0::/a\n", v2, files{"cg/a/memory.max": "max\n"}, unlimited},
		{"v2 namespace", "0::/\n", v2, files{"cg/memory.max": "100\n"}, 100},
		{"v2 ancestor", "0::/a/b/c:d\n", v2, files{
			"cg/a/b/c:d/memory.max": "300\n", "cg/a/b/memory.max": "max\n", "cg/a/memory.max": "200\n", "cg/x/memory.max": "1\n",
		}, 200},
		{"v2 high", "0::/a\n", v2, files{"cg/a/memory.max": "300\n", "cg/a/memory.high": "250\n"}, 250},
		{"v2 outside the namespace", "0::/../a\n", v2, files{"cg/memory.max": "1\n", "a/memory.max": "1\n"}, unlimited},
		{"escaped mount point", "0::/\n", `30 22 0:26 / /c\040g rw - cgroup2 none rw`, files{"c g/memory.max": "100\n"}, 100},
		{"v1 beside v2", "5:cpu:/x\n4:memory:/a/b\n0::/y\n", v1, files{
			"cg/memory/a/b/memory.limit_in_bytes": "9223372036854771712\n",
			"cg/memory/a/memory.limit_in_bytes":   "200\n",
			"cg/cpu/a/memory.limit_in_bytes":      "1\n",
		}, 200},
		{"v1 container", "4:cpu,memory:/docker/abc\n", docker, files{"cg/memory/memory.limit_in_bytes": "100\n"}, 100},
		{"v1 hidden ancestor", "4:memory:/docker/abc\n", docker, files{
			"cg/memory/memory.limit_in_bytes": "100\n",
			"cg/memory/memory.stat":           "cache 1\nhierarchical_memory_limit 50\nrss 2\n",
		}, 50},
		{"v1 another container's mount", "4:memory:/docker/abcd\n", docker, files{"cg/memory/memory.limit_in_bytes": "1\n"}, unlimited},
	} {
		root := fstest.MapFS{
			"proc/self/cgroup":    {Data: []byte(c.groups)},
			"proc/self/mountinfo": {Data: []byte(c.mounts)},
		}
		for name, text := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != c.want {
			t.Errorf("%s: limit = %d, want %d", c.name, got, c.want)
		}
	}
}
