package host

import "testing"

func TestMemory(t *testing.T) {
	if got, machine := Memory(), machineMemory(); got < 16<<20 || got > machine {
		t.Errorf("Memory() = %d on a machine with %d", got, machine)
	}
}
