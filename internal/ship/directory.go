package ship

import (
	"cmp"
	"os"
	"sync/atomic"
)

var (
	startDir, _ = os.Getwd()
	// moved stays set, because executors must follow the driver back as well.
	moved atomic.Bool
)

// A directory is the driver's working directory.
type directory struct {
	path  string
	moved bool // it is not the one of start-up, which an executor need not have
}

func currentDir() directory {
	path, _ := os.Getwd() // no executor can enter ""
	return directory{path, path != startDir}
}

// dirTravels reports whether executors may be in another directory than the driver. They start
// in the one that it had when it connected.
func dirTravels() bool {
	if !registry.driver.Load() {
		return false
	}
	if currentDir().moved {
		moved.Store(true)
	}
	return moved.Load() || nodeOf(DirKey).Site != ""
}

func setDir(v any) error {
	dir := v.(directory)
	err := os.Chdir(dir.path)
	if err != nil && !dir.moved {
		err = os.Chdir(cmp.Or(startDir, "."))
	}
	if err != nil {
		return stateOrigin(DirKey, nodeOf(DirKey).Site).refuse("the driver has changed it, and an executor cannot follow (" +
			err.Error() + "): stay in a directory that every node has")
	}
	return nil
}
