//go:build unix && !linux

package output

import "os"

func startWriteBack(*os.File, int64, int64) {}

func isMountRoot(string) bool { return false }

func copyAccessLists(_, _ string) {}
