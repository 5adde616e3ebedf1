package streaming

import "slices"

const (
	// gatherBytes does not follow the machine, so every attempt of a task emits the same pairs.
	gatherBytes = 4 << 20
	// perLine and perKey are what a gatherer holds beside the text.
	perLine, perKey = 8, 64
	// pause is how many windows' worth of lines pass straight on after one in which few keys repeated.
	pause = 16
)

// A gatherer joins the lines of each key within a window into one pair, so that fewer are shuffled
// and sorted. A key's rests stay in order, with an LF between them.
type gatherer struct {
	emit pairFunc

	index   map[string]uint32 // into groups
	groups  []gathered
	lines   []gatheredLine
	rests   []byte // of the lines, one after another
	joined  []byte
	size    int
	passing int
}

type gathered struct {
	key string
	at  int // the size of its rests, and during a flush where the next one goes
}

type gatheredLine struct{ group, size uint32 }

func (g *gatherer) add(key, rest string) {
	if g.passing > 0 {
		g.passing--
		g.emit(key, rest)
		return
	}
	i, ok := g.index[key]
	if !ok {
		i = uint32(len(g.groups))
		g.index[key], g.groups = i, append(g.groups, gathered{key: key})
		g.size += perKey
	}
	g.groups[i].at += len(rest) + 1
	g.lines, g.rests = append(g.lines, gatheredLine{i, uint32(len(rest))}), append(g.rests, rest...)
	// Keys pin the blocks that their lines came in.
	if g.size += perLine + len(key) + 3*len(rest); g.size >= gatherBytes {
		g.flush()
	}
}

func (g *gatherer) flush() {
	total := 0
	for i, group := range g.groups {
		g.groups[i].at, total = total, total+group.at
	}
	g.joined = slices.Grow(g.joined[:0], total)[:total]
	rests := g.rests
	for _, line := range g.lines {
		at := &g.groups[line.group].at
		*at += copy(g.joined[*at:], rests[:line.size]) + 1
		g.joined[*at-1], rests = '\n', rests[line.size:]
	}
	joined, start := string(g.joined), 0
	for _, group := range g.groups {
		g.emit(group.key, joined[start:group.at-1])
		start = group.at
	}
	if 3*len(g.groups) > 2*len(g.lines) {
		g.passing = pause * len(g.lines)
	}
	clear(g.index)
	clear(g.groups)
	g.groups, g.lines, g.rests, g.size = g.groups[:0], g.lines[:0], g.rests[:0], 0
}
