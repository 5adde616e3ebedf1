package host

import (
	"unsafe" //nolint:depguard // these two system calls have no safe wrapper

	"golang.org/x/sys/windows"
)

// memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	length    uint32
	_         uint32
	totalPhys uint64
	_         [6]uint64
}

func machineMemory() int64 {
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	proc := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	_, _, _ = proc.Call(uintptr(unsafe.Pointer(&status)))
	return int64(status.totalPhys)
}

// containerLimit reads the job object that this process belongs to, if any.
func containerLimit() int64 {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	proc := windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")
	_, _, _ = proc.Call(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), 0)
	limit, flags := int64(unlimited), info.BasicLimitInformation.LimitFlags
	if flags&windows.JOB_OBJECT_LIMIT_JOB_MEMORY != 0 {
		limit = int64(info.JobMemoryLimit)
	}
	if flags&windows.JOB_OBJECT_LIMIT_PROCESS_MEMORY != 0 {
		limit = min(limit, int64(info.ProcessMemoryLimit))
	}
	return limit
}
