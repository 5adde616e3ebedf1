package lockdir

import "io/fs"

// private relies on access lists, which give each user a temporary directory
// that others cannot open.
func private(fs.FileInfo) bool { return true }
