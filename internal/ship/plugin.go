package ship

import (
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
)

// OpenPlugin loads a Go plugin, and returns a function that is defined in it. It is nil unless the
// binary sets it: importing package plugin makes a binary large, and its build need a C linker.
var OpenPlugin func(path string) (func(), error)

// A Plugin is a file of code that a process has loaded.
type Plugin struct {
	Path string
	Hash Hash
}

var plugins struct {
	loading atomic.Bool

	sync.Mutex
	loaded []Plugin
}

// PluginLoaded is nil, or is called by LoadPlugin once a plugin's code can travel.
var PluginLoaded atomic.Pointer[func()]

// LoadPlugin adds a plugin to the program, and returns what OpenPlugin does. Which copy of a
// package a process uses depends on what it had loaded before, so all processes must load the same
// plugins in the same order. Only one goroutine may call it at a time.
func LoadPlugin(p Plugin) (func(), error) {
	if OpenPlugin == nil {
		return nil, errors.New("this binary cannot load plugins")
	}
	plugins.loading.Store(true)
	defer plugins.loading.Store(false)
	entry, err := OpenPlugin(p.Path)
	if err != nil {
		return nil, err
	}
	m := imageWith(reflect.ValueOf(entry).Pointer())
	addImage(m)
	noteVariables()
	reindex()
	pluginSentinels.Store(startSentinels().with(m))
	noteEarlyInputs()

	plugins.Lock()
	plugins.loaded = append(plugins.loaded, p)
	plugins.Unlock()
	if loaded := PluginLoaded.Load(); loaded != nil {
		(*loaded)()
	}
	return entry, nil
}

// Plugins returns those that are loaded, in order.
func Plugins() []Plugin {
	plugins.Lock()
	defer plugins.Unlock()
	return slices.Clip(plugins.loaded)
}
