//go:build !linux && !darwin && !windows

package host

func machineMemory() int64 { return 0 }

func containerLimit() int64 { return unlimited }
