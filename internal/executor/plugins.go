package executor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brasa-engine/brasa/internal/ship"
)

// A loading brings the process up to one list of the driver's plugins.
type loading struct {
	done chan struct{}
	err  error
}

// wait does nothing on a nil loading.
func (l *loading) wait(ctx context.Context) error {
	if l == nil {
		return nil
	}
	select {
	case <-l.done:
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// loadPlugins starts to load those that the process lacks. Each list begins with the one before.
func (x *executor) loadPlugins(all []ship.Hash) {
	before, l := x.plugins, &loading{done: make(chan struct{})}
	x.plugins = l
	go func() {
		defer close(l.done)
		_ = before.wait(context.Background()) // what it failed on is tried again
		for _, hash := range all[len(ship.Plugins()):] {
			if err := x.loadPlugin(hash); err != nil {
				l.err = fmt.Errorf("loading the shell's code on node %s: %w", x.hello.Node.Address, err)
				return
			}
		}
	}()
}

func (x *executor) loadPlugin(hash ship.Hash) error {
	data, err := x.blob(hash)
	if err != nil {
		return err
	}
	if sha256.Sum256(data) != hash {
		return errors.New("it arrived damaged")
	}
	path := filepath.Join(x.hello.Dir, fmt.Sprintf("plugin-%x.so", hash))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	_, err = ship.LoadPlugin(ship.Plugin{Path: path, Hash: hash})
	return err
}
