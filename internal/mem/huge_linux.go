package mem

import "golang.org/x/sys/unix"

// useHugePages is advice: a kernel without transparent huge pages refuses it, harmlessly.
func useHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
