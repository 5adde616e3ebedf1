package resp

import "strings"

// commandInfo describes the commands named, or all. Cluster clients find a command's keys by it.
func commandInfo(c *conn, args [][]byte) error {
	list := table
	if len(args) > 2 {
		list = nil
		for _, name := range args[2:] {
			list = append(list, named(name))
		}
	}
	c.out.commands(list)
	return nil
}

func (w *writer) commands(list []*command) {
	w.array(len(list))
	for _, cmd := range list {
		if cmd == nil {
			w.null()
			continue
		}
		var flags, category, access string
		switch {
		case cmd.traits&reads != 0:
			flags, category, access = "readonly", "@read", "RO access"
		case cmd.traits&writes != 0:
			flags, category, access = "write", "@write", "RW access update"
		case cmd.traits&noAuth != 0:
			flags = "no_auth"
		}
		w.array(10)
		w.strings(cmd.name)
		w.int(int64(cmd.arity))
		w.statuses(flags)
		w.int(int64(cmd.keys.first))
		w.int(int64(cmd.keys.last))
		w.int(int64(cmd.keys.step))
		w.statuses(category)
		tips := strings.Fields(cmd.tips)
		w.set(len(tips))
		w.strings(tips...)
		w.keySpecs(cmd.keys, access)
		w.commands(cmd.subs)
	}
}

func (w *writer) statuses(words string) {
	list := strings.Fields(words)
	w.set(len(list))
	for _, word := range list {
		w.status(word)
	}
}

func (w *writer) keySpecs(keys keyRange, access string) {
	if w.set(min(keys.first, 1)); keys.first == 0 {
		return
	}
	if keys.last > 0 {
		keys.last -= keys.first
	}
	number := func(name string, n int) {
		w.strings(name)
		w.int(int64(n))
	}
	part := func(name, kind string, numbers int) {
		w.strings(name)
		w.pairs(2)
		w.strings("type", kind, "spec")
		w.pairs(numbers)
	}
	w.pairs(3)
	w.strings("flags")
	w.statuses(access)
	part("begin_search", "index", 1)
	number("index", keys.first)
	part("find_keys", "range", 3)
	number("lastkey", keys.last)
	number("keystep", keys.step)
	number("limit", 0)
}

func commandCount(c *conn, _ [][]byte) error {
	c.out.int(int64(len(table)))
	return nil
}

func commandList(c *conn, _ [][]byte) error {
	c.out.array(len(table))
	for _, cmd := range table {
		c.out.strings(cmd.name)
	}
	return nil
}

func commandGetKeys(c *conn, args [][]byte) error {
	args = args[2:]
	switch cmd := named(args[0]); {
	case cmd == nil:
		return refusal("ERR Invalid command specified")
	case cmd.keys.first == 0:
		return refusal("ERR The command has no key arguments")
	}
	cmd, err := lookUp(args)
	if err != nil {
		return refusal("ERR Invalid number of arguments specified for command")
	}
	var found [][]byte
	for i := cmd.keys.first; i <= cmd.keys.end(args); i += cmd.keys.step {
		found = append(found, args[i])
	}
	c.out.bulks(found)
	return nil
}
