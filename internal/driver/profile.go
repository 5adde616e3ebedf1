package driver

import (
	"fmt"
	"os"
	"runtime/pprof"
)

// startProfile takes this process's CPU profile until the Driver closes, if ProfileDir is set.
func (d *Driver) startProfile() {
	if d.ProfileDir == "" {
		return
	}
	file, err := os.CreateTemp(d.ProfileDir, "driver-")
	if err == nil {
		if err = pprof.StartCPUProfile(file); err == nil {
			d.profile = file
			return
		}
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
	d.Notify(fmt.Sprintf("no profile of the driver: %v", err))
}

func (d *Driver) stopProfile() error {
	if d.profile == nil {
		return nil
	}
	pprof.StopCPUProfile()
	return d.profile.Close()
}
