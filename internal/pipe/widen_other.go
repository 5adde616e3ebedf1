//go:build !linux

package pipe

import "os"

func widen(*os.File) {}
