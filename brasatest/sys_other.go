//go:build !unix

package brasatest

import (
	"errors"
	"syscall"
)

const (
	supported = false

	freezeSignal, thawSignal = syscall.Signal(0), syscall.Signal(0)
)

func signalGroup(int, syscall.Signal) error { return errors.ErrUnsupported }
