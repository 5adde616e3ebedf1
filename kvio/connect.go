package kvio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/store/dial"
	"github.com/brasa-engine/brasa/internal/store/proto"
	"github.com/brasa-engine/brasa/internal/store/router"
)

// A ticket stands for a connection in a plan. An executor asks the driver for its settings.
type ticket struct {
	secret string
	home   bool // the store is that of the cluster which runs the tasks
}

// A link is a connection of this process.
type link struct {
	*router.Router
	ticket ticket
	given  dial.Settings // on the driver
}

// links are the connections of one engine in one process.
type links struct {
	turn   chan struct{} // holds one token, and guards the rest
	open   []*link
	closed bool
}

func (l *links) Close() {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	for _, link := range l.open {
		link.Close()
	}
	l.closed = true
}

// find returns the process's link that matches. If there is none, it opens the nth.
func find(ctx context.Context, x *exec.Executor, match func(*link) bool, open func(nth int) (*link, error)) (*link, error) {
	l, ok := x.Resident(ticket{}, func() exec.Resident { return &links{turn: make(chan struct{}, 1)} }).(*links)
	if !ok {
		return nil, driver.ErrClosed
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l.closed {
		return nil, driver.ErrClosed
	}
	if i := slices.IndexFunc(l.open, match); i >= 0 {
		return l.open[i], nil
	}
	opened, err := open(len(l.open))
	if err == nil {
		l.open = append(l.open, opened)
	}
	return opened, err
}

// connect returns the driver's link.
func (h handle) connect(ctx context.Context) (*link, error) {
	return find(ctx, h.driver.Executor, func(l *link) bool { return l.given == h.settings }, func(nth int) (*link, error) {
		s := h.settings
		t := ticket{fmt.Sprint("store ", nth), s.Address == "" && h.driver.Home != nil}
		if t.home {
			addresses, token := h.driver.Home()
			s.Address, s.Token = strings.Join(addresses, ","), cmp.Or(s.Token, token)
		}
		conn, err := dial.Open(ctx, s)
		if err != nil {
			return nil, err
		}
		secret, _ := json.Marshal(conn.Settings()) // strings and a number
		h.driver.Secrets.Store(t.secret, secret)
		return &link{conn.Router(), t, h.settings}, nil
	})
}

// current returns the collection as the directory has it now.
func (h handle) current(ctx context.Context) (*link, *proto.Collection, error) {
	l, err := h.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	c, err := l.Current(ctx, h.name)
	if errors.Is(err, proto.ErrNoCollection) && h.name == proto.Default {
		c, err = l.Collection(ctx, h.name)
	}
	return l, c, err
}

// redeem returns the router of a task's process, or fails the task.
func (t ticket) redeem(task *exec.Task, n *plan.Node) *router.Router {
	x := task.Executor()
	l, err := find(task.Context, x, func(l *link) bool { return l.ticket == t }, func(int) (*link, error) {
		var s dial.Settings
		secret, err := x.Secret(task.Context, t.secret)
		if err == nil {
			err = json.Unmarshal(secret, &s)
		}
		if err != nil {
			return nil, err
		}
		if t.home { // the driver may know the nodes by addresses that mean nothing here
			s.Address = x.Node
		}
		conn, err := dial.Open(task.Context, s)
		if err != nil {
			return nil, err
		}
		return &link{Router: conn.Router(), ticket: t}, nil
	})
	check(task, n, err)
	return l.Router
}

func check(t *exec.Task, n *plan.Node, err error) {
	if err != nil {
		t.FailIn(n, err)
	}
}
