package host

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroupLimit returns the tightest memory limit on this process's control
// group and its ancestors. root is the root of the file system.
func cgroupLimit(root fs.FS) int64 {
	group, v1 := memoryGroup(read(root, "proc/self/cgroup"))
	limit := int64(unlimited)
	if group == "" {
		return limit
	}
	for line := range strings.Lines(read(root, "proc/self/mountinfo")) {
		top, point, ok := memoryMount(line, v1)
		if !ok {
			continue
		}
		// A mount shows the groups from top down; in a container, top is its own.
		below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(top, "/")+"/")
		if !ok || strings.HasPrefix(below, "../") {
			continue
		}
		for dir := path.Clean(below); ; dir = path.Dir(dir) {
			limit = min(limit, groupLimit(root, path.Join(".", point, dir), v1))
			if dir == path.Dir(dir) {
				break
			}
		}
	}
	return limit
}

// memoryGroup finds, in lines of "id:controllers:group", the group that rules
// memory. Where both versions are mounted, version 1 has it if it lists it.
func memoryGroup(lines string) (group string, v1 bool) {
	for line := range strings.SplitSeq(lines, "\n") {
		switch f := strings.SplitN(line, ":", 3); {
		case len(f) < 3:
		case listsMemory(f[1]):
			return f[2], true
		case f[1] == "":
			group = f[2]
		}
	}
	return group, false
}

// memoryMount parses a line of mountinfo, "id parent device top point ... -
// type source options", if it mounts the hierarchy that rules memory.
func memoryMount(line string, v1 bool) (top, point string, ok bool) {
	before, after, _ := strings.Cut(line, " - ")
	if !strings.HasPrefix(after, "cgroup") {
		return "", "", false
	}
	mount, system := strings.Fields(before), strings.Fields(after)
	ok = system[0] == "cgroup2"
	if v1 {
		ok = system[0] == "cgroup" && listsMemory(system[len(system)-1])
	}
	if !ok || len(mount) < 5 {
		return "", "", false
	}
	return unescape(mount[3]), unescape(mount[4]), true
}

func listsMemory(list string) bool { return slices.Contains(strings.Split(list, ","), "memory") }

// unescape decodes the octal escapes of mountinfo, such as \040 for a space.
func unescape(field string) string {
	if s, err := strconv.Unquote(`"` + field + `"`); err == nil {
		return s
	}
	return field
}

func groupLimit(root fs.FS, dir string, v1 bool) int64 {
	if !v1 {
		// Above memory.high a process is not killed, but slowed to a crawl.
		return min(parseLimit(read(root, dir+"/memory.max")), parseLimit(read(root, dir+"/memory.high")))
	}
	// This figure covers the ancestors that a container cannot see.
	_, inherited, _ := strings.Cut(read(root, dir+"/memory.stat"), "hierarchical_memory_limit ")
	return min(parseLimit(read(root, dir+"/memory.limit_in_bytes")), parseLimit(inherited))
}

// parseLimit reads the number on the first line. Anything else, "max" above
// all, is no limit.
func parseLimit(s string) int64 {
	line, _, _ := strings.Cut(s, "\n")
	if n, err := strconv.ParseInt(line, 10, 64); err == nil && n > 0 {
		return n
	}
	return unlimited
}

func read(root fs.FS, name string) string {
	b, _ := fs.ReadFile(root, name)
	return string(b)
}
